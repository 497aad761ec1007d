package fsm

import (
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// mayStart is the one rule for when a node may start a job that is open for it. Offers follow it, and the state
// machine enforces it when the claim is committed, so it holds whichever master the node talks to.
func (d *data) mayStart(j *job, node string) bool {
	if j.kind.effect == answersOnly {
		return j.isTurnOf(node)
	}
	return d.nextJob(node) == j
}

// nextJob returns the job that a node is running or may start, or nil.
//
// A node takes its jobs one at a time, in the order they were submitted. A job that is waiting for its turn is passed by
// later ones, unless both are ordered. Work that only answers neither waits nor makes others wait.
func (d *data) nextJob(node string) (next *job) {
	orderedWaits := false
	for _, j := range d.queues[node] {
		switch {
		case j.kind.effect == answersOnly:
		case Status(j.tasks[node]) == report.NodeRunning:
			return j
		case next != nil:
		case j.isOrdered() && (orderedWaits || !d.isDue(j, node)):
			orderedWaits = true
		case j.isTurnOf(node):
			next = j
		}
	}
	return next
}

// isOrdered reports whether a job keeps its place among the others that are. An apply does. So does a rollout of commands,
// since two rollouts at once would take down more nodes than either allows. A plain exec does not, so that it can mend
// what a paused rollout has broken.
func (j *job) isOrdered() bool {
	return j.kind.effect == appliesStates || j.kind.effect == runsCommands && j.record.RolloutState != nil
}

// isTurnOf reports whether the job itself would let a node start.
func (j *job) isTurnOf(node string) bool {
	state := j.record.RolloutState
	return j.record.Paused == nil && (state == nil || state.Batch > 0 && state.Batch == j.tasks[node].Batch)
}

// isDue reports whether no job holds a node's task back. Until then it has no deadline.
func (d *data) isDue(j *job, node string) bool {
	return j.isTurnOf(node) && (!j.isOrdered() || !d.isHeld(node, j.record.Sequence) && d.stageFilledBy(j, node) == nil)
}

// isHeld reports whether an open, ordered rollout from before a sequence has a node. Even one that is done with the node
// keeps it: another job there would add to the batch that is down, and spoil an undo.
func (d *data) isHeld(node string, sequence uint64) bool {
	return slices.ContainsFunc(d.rollouts, func(j *job) bool { return j.isOrdered() && j.record.Sequence < sequence && j.tasks[node] != nil })
}

// earlierJobInTheWay returns the newest open job that a rollout must wait for, or nil. Staged automatic jobs take turns
// even on different nodes, which may well be of one stage.
func (d *data) earlierJobInTheWay(j *job) (found *job) {
	if !j.isOrdered() {
		return nil
	}
	for _, other := range d.openJobs {
		if !other.isOrdered() || other.record.Sequence >= j.record.Sequence || found != nil && other.record.Sequence < found.record.Sequence {
			continue
		}
		if j.isAutomatic() && !j.record.CertificatesOnly && other.excludesAutomaticJobs() || overlap(j.tasks, other.tasks) {
			found = other
		}
	}
	return found
}

// releaseNodes hands an ended rollout's nodes to the jobs without stages that it held up, whose deadlines count from now.
func (c *change) releaseNodes(j *job) {
	if !j.isOrdered() {
		return
	}
	c.woken = append(c.woken, j.ended...)
	for _, later := range c.openJobs {
		if later.record.RolloutState == nil && later.isOrdered() && later.record.Sequence > j.record.Sequence && overlap(j.tasks, later.tasks) {
			c.edit(later).Turn = c.now
		}
	}
}

func overlap[T any](a, b map[string]T) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for node := range a {
		if _, shared := b[node]; shared {
			return true
		}
	}
	return false
}

// Offers lists the jobs that a node may start now, or has started and not ended. A pending undo comes first.
func (s *State) Offers(node string) []*pb.Offer {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var offers []*pb.Offer
	if j := s.pendingUndo(node); j != nil {
		offers = append(offers, &pb.Offer{Job: j.record.Id, Undo: true})
	}
	next := s.nextJob(node)
	for _, j := range s.queues[node] {
		if ping := j.kind.effect == answersOnly; j == next || ping && j.isTurnOf(node) {
			offers = append(offers, &pb.Offer{Job: j.record.Id, Ping: ping, Undo: IsUndo(j.tasks[node])})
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
