package minion

import (
	"slices"
	"sync"
	"sync/atomic"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	pb "kmaster/proto/kmaster/v1"
)

// agenda is what the link and the worker share: the jobs on offer, and how far the current one has come.
type agenda struct {
	offered  chan struct{} // tells the worker of an offer
	busy     chan struct{} // tells the link that an offer has to wait
	advanced chan struct{} // and that the current job has come further
	ended    chan struct{} // a job has a result
	pause    atomic.Int64  // what the master has asked for between reports of the current job's progress

	mu      sync.Mutex
	waiting []string
	current *pb.Heartbeat // nil when idle
}

func newAgenda() *agenda {
	return &agenda{offered: make(chan struct{}, 1), busy: make(chan struct{}, 1), advanced: make(chan struct{}, 1), ended: make(chan struct{}, 1)}
}

// offer queues a job, even the current one: that may be its undo. A busy node answers with a heartbeat, so the master knows that it is there.
func (a *agenda) offer(job string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !slices.Contains(a.waiting, job) {
		a.waiting = append(a.waiting, job)
		wait.Signal(a.offered)
	}
	if a.current != nil {
		wait.Signal(a.busy)
	}
}

// next makes the oldest offer the current job. With none, the node is idle.
func (a *agenda) next() (string, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current = nil
	if len(a.waiting) == 0 {
		return "", false
	}
	a.current, a.waiting = &pb.Heartbeat{Job: a.waiting[0]}, a.waiting[1:]
	return a.current.Job, true
}

// takeUp makes a job of an earlier process the current one, until done is called.
func (a *agenda) takeUp(job string) (done func()) {
	set := func(current *pb.Heartbeat) {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.current = current
	}
	set(&pb.Heartbeat{Job: job})
	return func() { set(nil) }
}

func (a *agenda) progress(done, total int, running string) {
	const longest = 200
	a.mu.Lock()
	defer a.mu.Unlock()
	a.current = &pb.Heartbeat{Job: a.current.GetJob(), Progress: &pb.Progress{
		Done: int32(done), Total: int32(total), Running: wire.Text(running[:min(len(running), longest)]),
	}}
	wait.Signal(a.advanced)
}

func (a *agenda) heartbeat() *pb.Heartbeat {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.current
}
