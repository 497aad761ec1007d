// Package dispatch moves jobs along: it knows which nodes are attached to any master, commits their starts and results
// in groups, and on the leader ends the tasks of nodes that stay away. What it keeps in memory can be lost without harm.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"kmaster/internal/api/blob"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
)

// Config is what a dispatcher works with.
type Config struct {
	Store      *cluster.Store
	Peers      *peers.Pool
	Packs      *blob.Store // the details of results
	PackCopies *blobsync.Set
	LostAfter  time.Duration // how long a running node may go without a heartbeat
	Log        *slog.Logger
}

// Dispatcher is safe for concurrent use.
type Dispatcher struct {
	Config
	starts     *groupCommitter[*storepb.TaskRef]
	results    *groupCommitter[result]
	sentEvents *groupCommitter[*storepb.StoredEvent]
	exchanges  *groupCommitter[struct{}]

	mu sync.Mutex // never held while calling the store
	presence
	awaitingOffers map[*Session]bool // those that were due offers while this master was out of touch
	isolated       chan struct{}
	masters        []string
}

// New returns a dispatcher, which does nothing until it is Run.
func New(config Config) *Dispatcher {
	d := &Dispatcher{Config: config, presence: newPresence(config.Store.ID, time.Now), awaitingOffers: map[*Session]bool{}, isolated: make(chan struct{})}
	d.starts = newGroupCommitter(func(_ context.Context, tasks []*storepb.TaskRef) error {
		return d.Store.Commit(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: tasks}}})
	})
	d.starts.expected = func(task *storepb.TaskRef) int { return d.Store.InTurn(task.Job).Pending }
	d.results = newGroupCommitter(d.commitResults)
	d.results.expected = func(r result) int { return d.Store.InTurn(r.job).Open }
	d.sentEvents = newGroupCommitter(d.commitSentEvents)
	d.exchanges = newGroupCommitter(func(ctx context.Context, _ []struct{}) error { return d.callLeader(ctx) })
	d.foundDuplicates = func(node string, addresses []string) {
		d.Log.Warn("several machines have the same identity, so jobs fail on this node: enrol each copy under its own ID", "node", node, "addresses", addresses)
	}
	d.Store.OnWake(d.wake)
	return d
}

// Run works until ctx ends. Deadlines count from when it is called, so call it when nodes can attach.
func (d *Dispatcher) Run(ctx context.Context) {
	grace := d.timeToReturn()
	d.mu.Lock()
	d.grace, d.returnBy = grace, d.clock.now().Add(grace)
	d.returnLimit = d.returnBy.Add(3 * grace)
	d.mu.Unlock()
	d.noteMasters()

	var running sync.WaitGroup
	running.Go(func() { d.starts.run(ctx) })
	running.Go(func() { d.results.run(ctx) })
	running.Go(func() { d.sentEvents.run(ctx) })
	running.Go(func() { d.exchanges.run(ctx) })
	running.Go(func() { d.watchIsolation(ctx) })
	running.Go(func() { every(ctx, pruneInterval, d.prune) })
	running.Go(func() {
		every(ctx, exchangeInterval, func() { _ = d.exchanges.add(ctx, struct{}{}) }) // the next one makes up for a failure
	})
	d.Store.WhileLeading(ctx, d.lead)
	running.Wait()
}

func every(ctx context.Context, interval time.Duration, work func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			work()
		}
	}
}

// HeartbeatInterval is how often a busy node must be heard from.
func (d *Dispatcher) HeartbeatInterval() time.Duration { return d.LostAfter / 6 }

// Start commits that a node starts a job with a ticket, if it still may. The caller reads the outcome from the store.
func (d *Dispatcher) Start(ctx context.Context, job, node string, ticket uint64) error {
	return d.starts.add(ctx, &storepb.TaskRef{Job: job, Node: node, Ticket: ticket})
}

func (d *Dispatcher) endTasks(tasks []*storepb.Task) error {
	return d.Store.Commit(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: tasks}}})
}
