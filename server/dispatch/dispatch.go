// Package dispatch moves jobs along: it knows which nodes are attached, commits their starts and results in batches,
// and ends the tasks of nodes that stay away. What it keeps in memory can be lost without harm.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"kmaster/internal/blob"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/store"
)

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	store     *store.Store
	packs     *blob.Store
	log       *slog.Logger
	lostAfter time.Duration
	starts    *batcher[*storepb.TaskRef]
	results   *batcher[result]

	mu    sync.Mutex
	nodes map[string]*presence
}

// New returns a dispatcher that keeps the details of results in packs, and gives up on a running node
// after lostAfter without a heartbeat.
func New(s *store.Store, packs *blob.Store, lostAfter time.Duration, log *slog.Logger) *Dispatcher {
	d := &Dispatcher{store: s, packs: packs, log: log, lostAfter: lostAfter, nodes: map[string]*presence{}}
	d.starts = newBatcher(func(tasks []*storepb.TaskRef) error {
		return s.Commit(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: tasks}}})
	})
	d.results = newBatcher(d.commitResults)
	s.OnWake(d.wake)
	return d
}

// Run works until ctx ends. Deadlines count from when it is called, so call it when nodes can attach.
func (d *Dispatcher) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { d.starts.run(ctx) })
	running.Go(func() { d.results.run(ctx) })
	d.enforceDeadlines(ctx)
	running.Wait()
}

// HeartbeatInterval is how often a busy node must be heard from.
func (d *Dispatcher) HeartbeatInterval() time.Duration { return d.lostAfter / 6 }

// Start commits that a node starts a job, if it still may. The caller reads the outcome from the store.
func (d *Dispatcher) Start(ctx context.Context, job, node string) error {
	d.Heard(node)
	return d.starts.add(ctx, &storepb.TaskRef{Job: job, Node: node})
}

func (d *Dispatcher) endTasks(tasks []*storepb.Task) error {
	return d.store.Commit(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: tasks}}})
}
