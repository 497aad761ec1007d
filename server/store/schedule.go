package store

import (
	"kmaster/internal/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// mayStart is the one rule for when a node may start a job that is open for it. Offers follow it, and the state
// machine enforces it when the claim is committed, so it holds whichever master the node talks to.
//
// A node takes its jobs in the order they were submitted. A ping does nothing, so it neither waits nor makes others wait.
func (d *data) mayStart(j *job, node string) bool {
	if j.isPing() {
		return true
	}
	for _, queued := range d.queues[node] {
		if !queued.isPing() {
			return queued == j
		}
	}
	return false
}

func (j *job) isPing() bool { return j.record.Spec.GetPing() != nil }

// Offers lists the jobs that a node may start now, or has started and not ended.
func (s *State) Offers(node string) []*pb.Offer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var offers []*pb.Offer
	for _, j := range s.queues[node] {
		if s.offered(j, node) {
			offers = append(offers, &pb.Offer{Job: j.record.Id, Ping: j.isPing()})
		}
	}
	return offers
}

// Offered reports whether Offers would list a job.
func (s *State) Offered(id, node string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.jobs[id]
	return j != nil && j.open[node] && s.offered(j, node)
}

func (d *data) offered(j *job, node string) bool {
	return Status(j.tasks[node]) == report.NodeRunning || d.mayStart(j, node)
}

// EachOpenTask calls visit for every task that has not ended. Visit must not call the State.
func (s *State) EachOpenTask(visit func(*storepb.Job, *storepb.Task)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, j := range s.openJobs {
		for node := range j.open {
			visit(j.record, j.tasks[node])
		}
	}
}
