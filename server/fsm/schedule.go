package fsm

import (
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// mayStart is the one rule for when a node may start a job that is open for it. Offers follow it, and the state
// machine enforces it when the claim is committed, so it holds whichever master the node talks to.
func (d *data) mayStart(j *job, node string) bool { return j.isPing() || d.nextJob(node) == j }

// nextJob returns the job that a node is running or may start, or nil.
//
// A node takes its jobs one at a time, in the order they were submitted, but an exec or a dry run passes applies that
// are waiting for their turn. A ping does nothing, so it neither waits nor makes others wait.
func (d *data) nextJob(node string) (next *job) {
	applyWaits := false
	for _, j := range d.queues[node] {
		switch {
		case j.isPing():
		case Status(j.tasks[node]) == report.NodeRunning:
			return j
		case next != nil:
		case j.isRealApply() && (applyWaits || !d.isDue(j, node)):
			applyWaits = true
		default:
			next = j
		}
	}
	return next
}

func (j *job) isPing() bool { return j.record.Spec.GetPing() != nil }

// isTurnOf reports whether the job itself would let a node start.
func (j *job) isTurnOf(node string) bool {
	course := j.record.RolloutState
	return j.record.Paused == nil && (course == nil || course.Batch > 0 && course.Batch == j.tasks[node].Batch)
}

// isDue reports whether no job holds a node's task back. Until then it has no deadline.
func (d *data) isDue(j *job, node string) bool {
	return j.isTurnOf(node) && (!j.isRealApply() || !d.isHeld(node, j.record.Sequence) && d.crowdedBy(j, node) == nil)
}

// isHeld reports whether an open rollout from before a sequence has a node. Even one that is done with the node keeps
// it: another apply there would add to the batch that is down, and spoil an undo.
func (d *data) isHeld(node string, sequence uint64) bool {
	return slices.ContainsFunc(d.rollouts, func(j *job) bool { return j.record.Sequence < sequence && j.tasks[node] != nil })
}

// Offers lists the jobs that a node may start now, or has started and not ended. An undo that it owes comes first.
func (s *State) Offers(node string) []*pb.Offer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var offers []*pb.Offer
	if j := s.owedUndo(node); j != nil {
		offers = append(offers, &pb.Offer{Job: j.record.Id, Undo: true})
	}
	next := s.nextJob(node)
	for _, j := range s.queues[node] {
		if j == next || j.isPing() {
			offers = append(offers, &pb.Offer{Job: j.record.Id, Ping: j.isPing(), Undo: IsUndo(j.tasks[node])})
		}
	}
	return offers
}

// Offered reports whether Offers would list an open job.
func (s *State) Offered(id, node string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.jobs[id]
	return j != nil && j.open[node] && s.mayStart(j, node)
}

// inTurn returns the nodes with an open task, but for those in other batches of a rollout.
func (j *job) inTurn() map[string]bool {
	if j.record.RolloutState != nil {
		return j.batches[j.record.RolloutState.Batch]
	}
	return j.open
}

// Turn counts the tasks that have a job's turn.
type Turn struct {
	Open    int
	Pending int
}

// InTurn takes the same time for a job of any size.
func (s *State) InTurn(id string) Turn {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.jobs[id]
	if j == nil {
		return Turn{}
	}
	open := len(j.inTurn())
	return Turn{Open: open, Pending: max(0, open-int(j.counts[string(report.NodeRunning)]))}
}

// EachDueTask calls visit for every task that is running or has its job's turn. Visit must not call the State.
func (s *State) EachDueTask(visit func(*storepb.Job, *storepb.Task)) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, j := range s.openJobs {
		for node := range j.inTurn() {
			if task := j.tasks[node]; s.isDue(j, node) || Status(task) == report.NodeRunning {
				visit(j.record, task)
			}
		}
	}
}
