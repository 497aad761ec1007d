// Package triggers starts the workflows of the fleet default's triggers. The state machine keeps the events that wait,
// and takes each occurrence once; this package adds the clock, and compiles the workflows.
package triggers

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/event"
	"kmaster/internal/api/pki"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/wait"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/server/work"
)

const (
	sweepInterval = 200 * time.Millisecond
	// offlineWait is how long an offline node has to turn up, in a step that does not say.
	offlineWait = time.Minute
	maxError    = 500
)

// Starter runs on the leader. It keeps nothing that matters in memory, so any leader can take over.
type Starter struct {
	Store *cluster.Store
	Jobs  *work.Jobs
	Log   *slog.Logger
}

// Run works until ctx ends. A workflow that is slow to compile holds up no other trigger.
func (s *Starter) Run(ctx context.Context) {
	var workers sync.WaitGroup
	defer workers.Wait()
	var busy sync.Map
	stopped := map[string]bool{}
	for wait.Sleep(ctx, sweepInterval) == nil {
		states, source := s.Store.Triggers()
		stopped = s.logStops(states, stopped)
		for _, state := range states {
			name := state.Trigger.Spec.Name
			if _, isBusy := busy.LoadOrStore(name, true); isBusy {
				continue
			}
			workers.Go(func() {
				defer busy.Delete(name)
				if err := s.advance(ctx, state, source); err != nil && ctx.Err() == nil {
					s.Log.Warn("cannot advance a trigger; trying again", "trigger", name, "error", err)
					_ = wait.Sleep(ctx, time.Second) // Run notices the end
				}
			})
		}
	}
}

func (s *Starter) logStops(states []*storepb.TriggerState, logged map[string]bool) map[string]bool {
	stopped := map[string]bool{}
	for _, state := range states {
		if t := state.Trigger; t.Stopped != "" && t.Removed == nil {
			stopped[t.Spec.Name] = true
			if !logged[t.Spec.Name] {
				s.Log.Error("a trigger has stopped; see `kmaster triggers`", "trigger", t.Spec.Name, "reason", t.Stopped)
			}
		}
	}
	return stopped
}

// advance commits what is due for a trigger, if anything is. What is not committed is still due at a later sweep.
func (s *Starter) advance(ctx context.Context, state *storepb.TriggerState, source *storepb.Desired) error {
	t := state.Trigger
	command := &storepb.ChangeTrigger{Name: t.Spec.Name, Turn: state.Turn, Revision: source.GetRevision()}
	switch {
	case len(state.Ended) > 0:
		command.Change = &storepb.ChangeTrigger_SkipEnded{SkipEnded: leftOf(state.Ended[0])}
		return s.commit(command)
	case t.Removed != nil:
		return nil
	case t.Spec.Cron != "":
		skip, due, err := dueOnSchedule(state, time.Now())
		if skip != nil {
			return s.skip(command, skip)
		}
		if due == nil {
			return err
		}
		return s.run(ctx, command, t.Spec, source, due, event.Scheduled(t.Spec.Name, due.Time.AsTime()))
	case len(state.Waiting) > 0 && fsm.OpenRun(t) == nil:
		first := state.Waiting[0].Event
		data, err := event.Value(first)
		if err != nil {
			return s.skip(command, unsafe(fsm.OccurrenceOf(first), err))
		}
		return s.run(ctx, command, t.Spec, source, fsm.OccurrenceOf(first), data.(*value.Dict))
	}
	return nil
}

func (s *Starter) run(ctx context.Context, command *storepb.ChangeTrigger, spec *pb.TriggerSpec, source *storepb.Desired, due *pb.Occurrence, data *value.Dict) error {
	id := pki.NewID()
	draft, err := s.Jobs.DraftWorkflow(ctx, work.WorkflowRequest{
		ID: id, Trigger: spec.Name, Event: data, BaseSet: source.SealedSet,
		Spec: &pb.WorkflowSpec{Revision: source.Revision, Sls: spec.Run, Wait: durationpb.New(offlineWait)},
	})
	run := &storepb.RunTrigger{Occurrence: due}
	switch {
	case ctx.Err() != nil, errors.Is(err, cluster.ErrNotCommitted):
		return errors.Join(ctx.Err(), err)
	case diag.ClassOf(err).Kind == diag.EventText: // not a failure, or any node could stop the trigger
		return s.skip(command, unsafe(due, err))
	case err != nil:
		run.Error = shorten(err)
	default:
		run.Workflow = draft.Submit
	}
	command.Change = &storepb.ChangeTrigger_Run{Run: run}
	if err := s.commit(command); err != nil {
		return err
	}
	if run.Error != "" { // which may quote a node's data
		s.Log.Error("a trigger's workflow does not compile; see `kmaster triggers`", "trigger", spec.Name, "workflow", spec.Run)
	} else if s.Store.Workflow(id) != nil {
		s.Log.Info("workflow submitted", "workflow", id, "user", fsm.TriggerUser, "trigger", spec.Name)
	}
	return nil
}

func unsafe(due *pb.Occurrence, err error) *pb.TriggerSkip {
	return &pb.TriggerSkip{Reason: string(fsm.SkipUnsafe), Count: 1, First: due, Last: due, Detail: shorten(err)}
}

func shorten(err error) string {
	return strings.ToValidUTF8(fmt.Sprintf("%.*s", maxError, err.Error()), "?")
}

func (s *Starter) skip(command *storepb.ChangeTrigger, skip *pb.TriggerSkip) error {
	command.Change = &storepb.ChangeTrigger_Skip{Skip: skip}
	err := s.commit(command)
	if err == nil && skip.Reason != string(fsm.SkipStopped) {
		s.Log.Warn("a trigger has skipped occurrences", "trigger", command.Name, "reason", skip.Reason, "count", skip.Count)
	}
	return err
}

func (s *Starter) commit(command *storepb.ChangeTrigger) error {
	return s.Store.Commit(&storepb.Command{Change: &storepb.Command_ChangeTrigger{ChangeTrigger: command}})
}
