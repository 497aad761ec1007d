package fsm

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// automaticJobWait is long because a node that misses an automatic job gets another at once.
	automaticJobWait = 10 * time.Minute
	// stagedAutomaticJobWait is short because the nodes of later batches wait too.
	stagedAutomaticJobWait = 30 * time.Second
	// These bound the time between two attempts at a node's renewal.
	renewalPause        = time.Hour
	longestRenewalPause = 8 * time.Hour
	// renewalTurn is how long a renewal keeps the next node waiting, at most.
	renewalTurn = 10 * time.Minute
)

// AutomaticJobUser returns the user that an automatic job is listed under, such as kmaster:catch-up.
func AutomaticJobUser(automatic storepb.AutomaticJob) string {
	return "kmaster:" + strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(automatic.String(), "AUTOMATIC_JOB_")), "_", "-")
}

// IsAutomatic reports whether the master has submitted a job by itself.
func IsAutomatic(job *storepb.Job) bool {
	return job.Automatic != storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED
}

func (j *job) isAutomatic() bool { return IsAutomatic(j.record) }

// excludesAutomaticJobs reports whether staged automatic jobs and renewals wait for a job, even on other nodes.
func (j *job) excludesAutomaticJobs() bool {
	return j.isAutomatic() && j.record.RolloutState != nil || j.record.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL ||
		j.record.Automatic == rotationJob
}

// automaticWork is what an automatic job has one node apply.
type automaticWork struct {
	desired *storepb.Desired
	sls     []string // empty for the whole top file
}

// automaticWorkKey is equal for the work of nodes that can share a job.
type automaticWorkKey struct {
	sequence uint64
	source   uint64 // a rollback gives one sequence to several revisions
	sls      string
}

func (w automaticWork) key() automaticWorkKey {
	return automaticWorkKey{w.desired.Sequence, keyOf(w.desired), strings.Join(w.sls, " ")}
}

// automaticWorkRule returns the one rule for whether a node needs an automatic job, which holds until the state changes.
// A node that has a job needs none: that job may do the work, or change what the node should be.
func (d *data) automaticWorkRule(automatic storepb.AutomaticJob, now time.Time) func(*storepb.Node) (automaticWork, bool) {
	failed, goals := d.failuresOf(automatic), sync.OnceValue(d.catchUpGoals)
	return func(node *storepb.Node) (work automaticWork, needed bool) {
		switch automatic {
		case storepb.AutomaticJob_AUTOMATIC_JOB_CATCH_UP:
			work.desired = goals()(node)
			needed = node.GetFollowsDefault() && d.isBehind(node, work.desired)
		case storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE:
			work, needed = d.fleetChangeOf(node)
		case storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL:
			work, needed = renewalOf(node, now)
		case rotationJob:
			work, needed = d.rotationWorkOf(node)
		}
		return work, needed && work.desired != nil && !d.predatesRestore(work.desired) && d.isIdle(node.Id) && !failed.holdBack(node, work.desired.Revision)
	}
}

// fleetChangeOf takes each SLS from the revision that it was last applied from.
func (d *data) fleetChangeOf(node *storepb.Node) (automaticWork, bool) {
	own := node.GetUpkeep().GetOnFleetChange()
	for _, hotfix := range node.GetHotfixes() {
		sls := hotfix.Upkeep.GetOnFleetChange()
		if len(sls) > 0 && hotfix.FleetVersion < d.fleetVersion {
			return automaticWork{hotfix.Desired, sls}, true
		}
		own = sets.Without(own, sls...)
	}
	return automaticWork{effectiveDesired(node), own}, len(own) > 0 && node.FleetVersion < d.fleetVersion
}

// renewalOf puts hotfixes first, so that the whole top file then runs the reactions that they leave pending.
func renewalOf(node *storepb.Node, now time.Time) (automaticWork, bool) {
	for _, hotfix := range node.GetHotfixes() {
		if isRenewalDue(hotfix.Upkeep.GetRenewal(), hotfix.LastRenewal, now) {
			return automaticWork{hotfix.Desired, hotfix.Sls}, true
		}
	}
	return automaticWork{desired: effectiveDesired(node)}, isRenewalDue(node.GetUpkeep().GetRenewal(), node.GetLastRenewal(), now)
}

func (d *data) isIdle(node string) bool {
	return len(d.queues[node]) == 0 && !d.isHeld(node, d.lastSequence+1) && d.pendingUndo(node) == nil && !d.isInWorkflow(node)
}

// RevisionOfAutomaticJob returns what an automatic job would have a node apply now, or nil.
func (s *State) RevisionOfAutomaticJob(automatic storepb.AutomaticJob, node string, now time.Time) *storepb.Desired {
	s.mu.RLock()
	defer s.mu.RUnlock()
	work, _ := s.automaticWorkRule(automatic, now)(s.nodes[node])
	return work.desired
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

// NodesDue lists the nodes that need an automatic job, sorted, in groups that can each share a job.
func (s *State) NodesDue(automatic storepb.AutomaticJob, now time.Time) (groups [][]string) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL && s.renewalWaits(now) || automatic == rotationJob && s.rotationJobWaits() {
		return nil
	}
	byWork, workOf := map[automaticWorkKey][]string{}, s.automaticWorkRule(automatic, now)
	for id, node := range s.nodes {
		if work, needed := workOf(node); needed {
			byWork[work.key()] = append(byWork[work.key()], id)
		}
	}
	for _, group := range byWork {
		slices.Sort(group)
		groups = append(groups, group)
	}
	slices.SortFunc(groups, func(a, b []string) int { return cmp.Compare(a[0], b[0]) })
	return groups
}

func (d *data) renewalWaits(now time.Time) bool {
	for _, j := range d.openJobs {
		if j.excludesAutomaticJobs() && now.Sub(j.record.Started.AsTime()) < renewalTurn {
			return true
		}
	}
	return false
}

// submitAutomaticJob decides anew, since a user's job may have been committed after the leader looked.
func (c *change) submitAutomaticJob(submit *storepb.SubmitAutomaticJob) error {
	var shared automaticWork
	var nodes []string
	workOf := c.automaticWorkRule(submit.Automatic, c.now.AsTime())
	for _, id := range submit.Nodes {
		if work, needed := workOf(c.nodes[id]); needed && (nodes == nil || work.key() == shared.key()) {
			shared, nodes = work, append(nodes, id)
		}
	}
	if nodes == nil || c.jobs[submit.Job] != nil || submit.Automatic == rotationJob && c.rotationJobWaits() {
		return nil
	}
	c.user = AutomaticJobUser(submit.Automatic)
	stages, wait := submit.Stages, stagedAutomaticJobWait
	// New nodes that may start together must not wait for other automatic jobs, which may be waiting for them to form a cluster.
	together := c.version < 2 || !slices.ContainsFunc(stages, func(stage *storepb.Stage) bool { return !stage.NewTogether })
	if len(stages) == 0 || together && !slices.ContainsFunc(nodes, func(id string) bool { return !isNew(c.nodes[id], shared.sls) }) {
		stages, wait = nil, automaticJobWait
	}
	return c.submitJob(&storepb.SubmitJob{Nodes: nodes, Stages: stages, Job: &storepb.Job{
		Id: submit.Job, Automatic: submit.Automatic, SealedSet: shared.desired.SealedSet, DesiredSequence: shared.desired.Sequence,
		CertificatesOnly: c.version >= 2 && submit.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL || submit.Automatic == rotationJob,
		KeysVersion:      c.keysVersionFor(submit.Automatic),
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
