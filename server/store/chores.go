package store

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// choreWait is long because a node that misses a chore gets another at once.
	choreWait = 10 * time.Minute
	// stagedChoreWait is short because the nodes of later batches wait too.
	stagedChoreWait = 30 * time.Second
	// These bound the time between two attempts at a node's renewal.
	renewalPause        = time.Hour
	longestRenewalPause = 8 * time.Hour
	// renewalTurn is how long a renewal keeps the next node waiting, at most.
	renewalTurn = 10 * time.Minute
)

// ChoreUser returns the user that a chore's job is listed under, such as kmaster:catch-up.
func ChoreUser(chore storepb.Chore) string {
	return "kmaster:" + strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(chore.String(), "CHORE_")), "_", "-")
}

// errand is what a chore has one node apply.
type errand struct {
	desired *storepb.Desired
	sls     []string // empty for the whole top file
}

// errandKey is equal for errands that can share a job.
type errandKey struct {
	sequence uint64
	sls      string
}

func (e errand) key() errandKey { return errandKey{e.desired.Sequence, strings.Join(e.sls, " ")} }

// errandOf is the one rule for whether a node needs a chore. A node that has a job needs none: that job may do the
// work, or change what the node should be.
func (d *data) errandOf(chore storepb.Chore, node *storepb.Node, now time.Time) (e errand, needed bool) {
	switch chore {
	case storepb.Chore_CHORE_CATCH_UP:
		e.desired, needed = d.fleetDefault, node.GetFollowsDefault() && d.isBehind(node)
	case storepb.Chore_CHORE_FLEET_CHANGE:
		e = errand{revisionOfChores(node), node.GetUpkeep().GetOnFleetChange()}
		needed = len(e.sls) > 0 && node.FleetVersion < d.fleetVersion
	case storepb.Chore_CHORE_RENEWAL:
		e.desired, needed = revisionOfChores(node), node.GetUpkeep().GetRenewal() != nil && !now.Before(nextRenewal(node))
	}
	return e, needed && e.desired != nil && !d.predatesRestore(e.desired) && d.isIdle(node.Id)
}

func (d *data) isIdle(node string) bool {
	return len(d.queues[node]) == 0 && !d.isHeld(node, d.lastSequence+1) && d.owedUndo(node) == nil
}

// RevisionOfChore returns what a chore would have a node apply now, or nil.
func (s *State) RevisionOfChore(chore storepb.Chore, node string, now time.Time) *storepb.Desired {
	s.mu.RLock()
	defer s.mu.RUnlock()
	e, _ := s.errandOf(chore, s.nodes[node], now)
	return e.desired
}

// revisionOfChores is a node's desired state, unless a later apply has got part of the way. Nobody has asked to undo that.
func revisionOfChores(node *storepb.Node) *storepb.Desired {
	return cmp.Or(node.GetBegun(), node.GetDesired())
}

func (d *data) isBehind(node *storepb.Node) bool {
	if node.Tried >= d.fleetDefault.GetSequence() {
		return false
	}
	// Sealed values cannot be compared, so a default that has any is taken to differ.
	same := node.Desired.GetRevision() == d.fleetDefault.Revision && len(node.Desired.GetSealedSet())+len(d.fleetDefault.SealedSet) == 0
	return !same || max(node.Tried, node.Begun.GetSequence()) != node.Desired.GetSequence()
}

// nextRenewal doubles the pause after each attempt that leaves a certificate due.
func nextRenewal(node *storepb.Node) time.Time {
	due := node.Upkeep.Renewal.AsTime()
	if node.LastRenewal == nil {
		return due
	}
	last := node.LastRenewal.AsTime()
	if next := last.Add(min(max(renewalPause, last.Sub(due)), longestRenewalPause)); next.After(due) {
		return next
	}
	return due
}

// Due lists the nodes that need a chore, sorted, in groups that can each share a job.
func (s *State) Due(chore storepb.Chore, now time.Time) (groups [][]string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if chore == storepb.Chore_CHORE_RENEWAL && s.renewalWaits(now) {
		return nil
	}
	byErrand := map[errandKey][]string{}
	for id, node := range s.nodes {
		if e, needed := s.errandOf(chore, node, now); needed {
			byErrand[e.key()] = append(byErrand[e.key()], id)
		}
	}
	for _, group := range byErrand {
		slices.Sort(group)
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return groups
}

func (d *data) renewalWaits(now time.Time) bool {
	for _, j := range d.openJobs {
		if j.takesTurnsWithChores() && now.Sub(j.record.Started.AsTime()) < renewalTurn {
			return true
		}
	}
	return false
}

// submitChore decides anew, since a user's job may have been committed after the leader looked.
func (c *change) submitChore(submit *storepb.SubmitChore) error {
	var shared errand
	var nodes []string
	for _, id := range submit.Nodes {
		if e, needed := c.errandOf(submit.Chore, c.nodes[id], c.now.AsTime()); needed && (nodes == nil || e.key() == shared.key()) {
			shared, nodes = e, append(nodes, id)
		}
	}
	if nodes == nil || c.jobs[submit.Job] != nil {
		return nil
	}
	c.user = ChoreUser(submit.Chore)
	stages, wait := submit.Stages, stagedChoreWait
	// New nodes need not wait for other chores.
	if len(stages) == 0 || !slices.ContainsFunc(nodes, func(id string) bool { return !isNew(c.nodes[id], shared.sls) }) {
		stages, wait = nil, choreWait
	}
	return c.submitJob(&storepb.SubmitJob{Nodes: nodes, Stages: stages, Job: &storepb.Job{
		Id: submit.Job, Chore: submit.Chore, SealedSet: shared.desired.SealedSet, DesiredSequence: shared.desired.Sequence,
		Spec: &pb.JobSpec{
			Target: targetOf(nodes), Wait: durationpb.New(wait),
			Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: shared.desired.Revision, Sls: shared.sls}},
		},
	}})
}

// targetOf is only for people to read: the job's nodes are its tasks.
func targetOf(nodes []string) string {
	const shown = 3
	if len(nodes) > shown {
		nodes = append(nodes[:shown:shown], "...")
	}
	return "L@" + strings.Join(nodes, ",")
}

// desiredSequence orders a job's revision among the desired states.
func (j *job) desiredSequence() uint64 { return cmp.Or(j.record.DesiredSequence, j.record.Sequence) }

// desired is the desired state that a job stands for, if it applies the whole top file.
func (j *job) desired() *storepb.Desired {
	apply := j.record.Spec.GetApply()
	if apply == nil || apply.DryRun || len(apply.Sls) > 0 {
		return nil
	}
	return &storepb.Desired{Revision: apply.Revision, SealedSet: j.record.SealedSet, Sequence: j.desiredSequence()}
}
