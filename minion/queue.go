package minion

import (
	"slices"
	"sync"
	"sync/atomic"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/wait"
	pb "kmaster/proto/kmaster/v1"
)

// queue is what the link and the worker share: the jobs on offer, and how far the current one has come.
type queue struct {
	offered  chan struct{} // tells the worker of an offer
	busy     chan struct{} // tells the link that an offer has to wait
	advanced chan struct{} // and that the current job has come further
	ended    chan struct{} // a job has a result
	pause    atomic.Int64  // what the master has asked for between reports of the current job's progress

	mu      sync.Mutex
	waiting []string
	current *pb.Heartbeat // nil when idle
}

func newQueue() *queue {
	return &queue{offered: make(chan struct{}, 1), busy: make(chan struct{}, 1), advanced: make(chan struct{}, 1), ended: make(chan struct{}, 1)}
}

// offer queues a job, even the current one: that may be its undo. A busy node answers with a heartbeat, so the master knows that it is there.
func (q *queue) offer(job string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !slices.Contains(q.waiting, job) {
		q.waiting = append(q.waiting, job)
		wait.Signal(q.offered)
	}
	if q.current != nil {
		wait.Signal(q.busy)
	}
}

// next makes the oldest offer the current job. With none, the node is idle.
func (q *queue) next() (string, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.current = nil
	if len(q.waiting) == 0 {
		return "", false
	}
	q.current, q.waiting = &pb.Heartbeat{Job: q.waiting[0]}, q.waiting[1:]
	return q.current.Job, true
}

// setCurrent is for a job of an earlier process, which was never offered. Nil makes the node idle.
func (q *queue) setCurrent(current *pb.Heartbeat) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.current = current
}

func (q *queue) progress(done, total int, running string) {
	const longest = 200
	q.mu.Lock()
	defer q.mu.Unlock()
	q.current = &pb.Heartbeat{Job: q.current.GetJob(), Progress: &pb.Progress{
		Done: int32(done), Total: int32(total), Running: wire.Text(running[:min(len(running), longest)]),
	}}
	wait.Signal(q.advanced)
}

func (q *queue) heartbeat() *pb.Heartbeat {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.current
}
