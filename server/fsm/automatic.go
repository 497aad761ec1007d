package fsm

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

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

// AutomaticJobUser returns the user that a chore's job is listed under, such as kmaster:catch-up.
func AutomaticJobUser(chore storepb.AutomaticJob) string {
	return "kmaster:" + strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(chore.String(), "AUTOMATIC_JOB_")), "_", "-")
}

// errand is what a chore has one node apply.
type errand struct {
	desired *storepb.Desired
	sls     []string // empty for the whole top file
}

// errandKey is equal for errands that can share a job.
type errandKey struct {
	sequence uint64
	source   uint64 // a rollback gives one sequence to several revisions
	sls      string
}

func (e errand) key() errandKey {
	return errandKey{e.desired.Sequence, keyOf(e.desired), strings.Join(e.sls, " ")}
}

// errands returns the one rule for whether a node needs a chore, which holds until the state changes. A node that has a
// job needs none: that job may do the work, or change what the node should be.
func (d *data) errands(chore storepb.AutomaticJob, now time.Time) func(*storepb.Node) (errand, bool) {
	failed, goals := d.failuresOf(chore), sync.OnceValue(d.catchUpGoals)
	return func(node *storepb.Node) (e errand, needed bool) {
		switch chore {
		case storepb.AutomaticJob_AUTOMATIC_JOB_CATCH_UP:
			e.desired = goals()(node)
			needed = node.GetFollowsDefault() && d.isBehind(node, e.desired)
		case storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE:
			e, needed = d.fleetChangeOf(node)
		case storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL:
			e, needed = renewalOf(node, now)
		}
		return e, needed && e.desired != nil && !d.predatesRestore(e.desired) && d.isIdle(node.Id) && !failed.holdBack(node, e.desired.Revision)
	}
}

// fleetChangeOf takes each SLS from the revision that it was last applied from.
func (d *data) fleetChangeOf(node *storepb.Node) (errand, bool) {
	own := node.GetUpkeep().GetOnFleetChange()
	for _, hotfix := range node.GetHotfixes() {
		sls := hotfix.Upkeep.GetOnFleetChange()
		if len(sls) > 0 && hotfix.FleetVersion < d.fleetVersion {
			return errand{hotfix.Desired, sls}, true
		}
		own = without(own, sls)
	}
	return errand{revisionOfChores(node), own}, len(own) > 0 && node.FleetVersion < d.fleetVersion
}

// renewalOf puts hotfixes first, so that the whole top file then runs the reactions that they leave owed.
func renewalOf(node *storepb.Node, now time.Time) (errand, bool) {
	for _, hotfix := range node.GetHotfixes() {
		if isRenewalDue(hotfix.Upkeep.GetRenewal(), hotfix.LastRenewal, now) {
			return errand{hotfix.Desired, hotfix.Sls}, true
		}
	}
	return errand{desired: revisionOfChores(node)}, isRenewalDue(node.GetUpkeep().GetRenewal(), node.GetLastRenewal(), now)
}

func (d *data) isIdle(node string) bool {
	return len(d.queues[node]) == 0 && !d.isHeld(node, d.lastSequence+1) && d.owedUndo(node) == nil
}

// RevisionOfAutomaticJob returns what a chore would have a node apply now, or nil.
func (s *State) RevisionOfAutomaticJob(chore storepb.AutomaticJob, node string, now time.Time) *storepb.Desired {
	s.mu.RLock()
	defer s.mu.RUnlock()
	e, _ := s.errands(chore, now)(s.nodes[node])
	return e.desired
}

// revisionOfChores is a node's desired state, unless a later apply has got part of the way. Nobody has asked to undo that.
func revisionOfChores(node *storepb.Node) *storepb.Desired {
	return cmp.Or(node.GetBegun(), node.GetDesired())
}

func (d *data) isBehind(node *storepb.Node, goal *storepb.Desired) bool {
	if node.Tried >= goal.GetSequence() {
		return false
	}
	same := SameDesired(node.Desired, goal) && (d.version >= 2 || len(goal.SealedSet) == 0)
	return !same || max(node.Tried, node.Begun.GetSequence()) != node.Desired.GetSequence()
}

// isRenewalDue doubles the pause after each attempt that leaves a certificate due.
func isRenewalDue(due, attempted *timestamppb.Timestamp, now time.Time) bool {
	if due == nil || now.Before(due.AsTime()) {
		return false
	}
	last := attempted.AsTime()
	return attempted == nil || !now.Before(last.Add(min(max(renewalPause, last.Sub(due.AsTime())), longestRenewalPause)))
}

// Due lists the nodes that need a chore, sorted, in groups that can each share a job.
func (s *State) Due(chore storepb.AutomaticJob, now time.Time) (groups [][]string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if chore == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL && s.renewalWaits(now) {
		return nil
	}
	byErrand, errandOf := map[errandKey][]string{}, s.errands(chore, now)
	for id, node := range s.nodes {
		if e, needed := errandOf(node); needed {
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
func (c *change) submitChore(submit *storepb.SubmitAutomaticJob) error {
	var shared errand
	var nodes []string
	errandOf := c.errands(submit.Automatic, c.now.AsTime())
	for _, id := range submit.Nodes {
		if e, needed := errandOf(c.nodes[id]); needed && (nodes == nil || e.key() == shared.key()) {
			shared, nodes = e, append(nodes, id)
		}
	}
	if nodes == nil || c.jobs[submit.Job] != nil {
		return nil
	}
	c.user = AutomaticJobUser(submit.Automatic)
	stages, wait := submit.Stages, stagedChoreWait
	// New nodes that may start together must not wait for other chores, which may be waiting for them to form a cluster.
	together := c.version < 2 || !slices.ContainsFunc(stages, func(stage *storepb.Stage) bool { return !stage.NewTogether })
	if len(stages) == 0 || together && !slices.ContainsFunc(nodes, func(id string) bool { return !isNew(c.nodes[id], shared.sls) }) {
		stages, wait = nil, choreWait
	}
	return c.submitJob(&storepb.SubmitJob{Nodes: nodes, Stages: stages, Job: &storepb.Job{
		Id: submit.Job, Automatic: submit.Automatic, SealedSet: shared.desired.SealedSet, DesiredSequence: shared.desired.Sequence,
		CertificatesOnly: c.version >= 2 && submit.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL,
		Spec: &pb.JobSpec{
			Target: targetOf(nodes), Wait: durationpb.New(wait),
			Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: shared.desired.Revision, Sls: shared.sls, GoesBack: shared.desired.GoesBack}},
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

// desired is the desired state that a job stands for, if it applies the whole top file.
func (j *job) desired() *storepb.Desired {
	apply := j.record.Spec.GetApply()
	if apply == nil || apply.DryRun || len(apply.Sls) > 0 || j.record.CertificatesOnly {
		return nil
	}
	desired := sourceOf(j.record)
	desired.GoesBack = apply.GoesBack
	return desired
}
