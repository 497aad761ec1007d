package scheduler

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"sync"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/server/work"
)

const (
	// reconnectTime is how long a new leader lets nodes find a master, before their silence decides a step that it has inherited.
	reconnectTime  = 15 * time.Second
	stepRetryPause = 500 * time.Millisecond
)

// Workflows does for open workflows what the state machine cannot: it submits the jobs of the steps that are due, and
// says when a wait's time is up. It keeps nothing that matters in memory, so any leader can take over.
type Workflows struct {
	Store *cluster.Store
	Jobs  *work.Jobs
	Log   *slog.Logger
}

// Run works until ctx ends. Each workflow has a goroutine while it needs one, so that a slow target holds up no other.
func (w *Workflows) Run(ctx context.Context) {
	began, ticker := time.Now(), time.NewTicker(sweepInterval)
	defer ticker.Stop()
	reconnecting := func(record *storepb.Workflow) bool {
		return record.Started.AsTime().Before(began) && time.Since(began) < reconnectTime
	}
	var workers sync.WaitGroup
	defer workers.Wait()
	busy, done := map[string]bool{}, make(chan string)
	start := func(id string, do func() error) {
		if busy[id] {
			return
		}
		busy[id] = true
		workers.Go(func() {
			w.attempt(ctx, id, do)
			select {
			case done <- id:
			case <-ctx.Done():
			}
		})
	}
	for {
		changed := w.Store.WorkflowsChanged()
		for _, record := range w.Store.OverdueWorkflows(time.Now()) {
			if up := (&storepb.WorkflowTimeUp{Workflow: record.Id}); !reconnecting(record) {
				start(record.Id, func() error {
					return w.Store.Commit(&storepb.Command{Change: &storepb.Command_WorkflowTimeUp{WorkflowTimeUp: up}})
				})
			}
		}
		for _, due := range w.Store.DueSteps() {
			start(due.Workflow.Id, func() error { return w.startStep(ctx, due, reconnecting(due.Workflow)) })
		}
		select {
		case <-ctx.Done():
			return
		case id := <-done:
			delete(busy, id)
		case <-changed:
		case <-ticker.C:
		}
	}
}

// attempt pauses after a failure, since the work is then still due.
func (w *Workflows) attempt(ctx context.Context, id string, do func() error) {
	err := do()
	if err == nil || ctx.Err() != nil {
		return
	}
	if !errors.Is(err, work.ErrStepPutOff) {
		w.Log.Error("cannot go on with a workflow, and will try again", "workflow", id, "error", err)
	}
	_ = wait.Sleep(ctx, stepRetryPause) // Run sees the end of ctx
}

// startStep lets a bug fail the step, as it would fail a user's call. It would otherwise stop one leader after another.
func (w *Workflows) startStep(ctx context.Context, due fsm.DueStep, reconnecting bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.Log.Error("a step panicked", "workflow", due.Workflow.Id, "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
			end := &storepb.EndStep{
				Workflow: due.Workflow.Id, Step: int32(due.Position), Status: string(report.Failed),
				Comment: "internal error, which is a bug in kmaster: see the master's log",
			}
			err = w.Store.Commit(&storepb.Command{Change: &storepb.Command_EndStep{EndStep: end}})
		}
	}()
	return w.Jobs.StartStep(ctx, due, reconnecting)
}
