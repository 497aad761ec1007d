package fsm

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// IsRealApply reports whether a job may change its nodes' states.
func IsRealApply(spec *pb.JobSpec) bool { return spec.GetApply() != nil && !spec.GetApply().DryRun }

// IsUndoable reports whether the nodes of an apply must be able to take it back.
func IsUndoable(apply *pb.Apply) bool {
	rollout := apply.GetRollout()
	return !apply.GetDryRun() && (rollout.GetRollback() || rollout.GetConfirmWithin().AsDuration() > 0)
}

// CanUndo reports whether the nodes of a job must be able to take it back.
func CanUndo(spec *pb.JobSpec) bool { return IsRealApply(spec) && IsUndoable(spec.GetApply()) }

// FollowsRollout reports whether a job goes in stages if it is given any.
func FollowsRollout(spec *pb.JobSpec) bool { return !spec.GetApply().GetDryRun() }

func (j *job) isRealApply() bool { return IsRealApply(j.record.Spec) }
func (j *job) isUndoable() bool  { return IsUndoable(j.record.Spec.GetApply()) }
func (j *job) isChore() bool {
	return j.record.Automatic != storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED
}
func (j *job) isUndoing() bool       { return j.record.RolloutState.GetUndoing() }
func (j *job) settings() *pb.Rollout { return j.record.Spec.GetApply().GetRollout() }

// edit replaces a job's record, and returns the new one for the caller to change.
func (c *change) edit(j *job) *storepb.Job {
	j.record = proto.CloneOf(j.record)
	c.touched[j] = true
	return j.record
}

// courseOf returns nil for a job that is no rollout, and otherwise the index of each node's stage too.
func courseOf(submit *storepb.SubmitJob) (*storepb.RolloutState, map[string]int32) {
	if spec := submit.Job.Spec; !IsRealApply(spec) || len(submit.Stages) == 0 && !IsUndoable(spec.GetApply()) {
		return nil, nil
	}
	course, stageOf := &storepb.RolloutState{}, map[string]int32{}
	for i, stage := range submit.Stages {
		course.Stages = append(course.Stages, &storepb.Stage{
			Name: stage.Name, Batch: stage.Batch, Percent: stage.Percent, NewTogether: stage.NewTogether, Limit: stage.Limit,
		})
		for _, node := range stage.Nodes {
			stageOf[node] = int32(i)
		}
	}
	return course, stageOf
}

// spendsBudget reports whether a task counts against --max-failures. A node that falls silent in mid-job always does,
// since the job may be what silenced it.
func (j *job) spendsBudget(task *storepb.Task) bool {
	switch Status(task) {
	case report.NodeFailed, report.NodeInterrupted, report.NodeRolledBack:
		return true
	case report.NodeUnreachable:
		return len(j.record.RolloutState.GetStages()) > 0 && !j.record.Spec.GetSkipOffline() && !task.Excused && !j.isChore()
	default:
		return false
	}
}

// moveRolloutsOn follows each command. The oldest goes first, since its end may release the next.
func (c *change) moveRolloutsOn() {
	for _, j := range slices.Clone(c.rollouts) {
		if behind := j.record.RolloutState.Behind; c.touched[j] || behind != "" && c.openJobs[behind] == nil {
			c.advance(j)
		}
	}
	c.offerVacancies()
}

func (c *change) advance(j *job) {
	if j.record.RolloutState.Batch == 0 && j.isChore() {
		c.skipHeldBack(j)
	}
	if j.record.RolloutState.Batch == 0 && len(j.open) > 0 {
		c.begin(j)
		return
	}
	if j.record.RolloutState.Stopped == "" && (c.version >= 2 || !j.isChore()) && j.failures > int(j.settings().GetMaxFailures()) {
		c.stop(j)
	}
	if len(j.open) == 0 && j.record.RolloutState.Stopped == "" {
		if verdict := c.judge(j); verdict != "" {
			record := c.edit(j)
			record.Error, record.RolloutState.Stopped = verdict, verdict
		}
	}
	if len(j.open) == 0 && j.record.RolloutState.Stopped != "" && j.settings().GetRollback() && !j.isUndoing() {
		c.rollBack(j)
	}
	switch course := j.record.RolloutState; {
	case len(j.open) == 0:
		c.finish(j)
	case len(j.batches[course.Batch]) > 0, course.Soaking != nil:
	case j.settings().GetSoak().AsDuration() > 0 && !course.Undoing:
		c.edit(j).RolloutState.Soaking = c.now
	default:
		c.nextBatch(j)
	}
}

// begin lays out the batches only when no earlier job is in the way, since that job may converge nodes that are new.
func (c *change) begin(j *job) {
	if earlier := c.earlierApply(j); earlier != nil {
		c.edit(j).RolloutState.Behind = earlier.record.Id
		return
	}
	stages := proto.CloneOf(j.record.RolloutState).Stages
	legs := []leg{newLeg("all nodes", sortedKeys(j.open), len(j.open), true)}
	if len(stages) > 0 {
		for _, node := range legs[0].nodes {
			stage := stages[j.tasks[node].Stage]
			stage.Nodes = append(stage.Nodes, node)
		}
		legs = c.layOut(stages, j.record.Spec.GetApply())
	}
	course, batch := c.edit(j).RolloutState, int32(0)
	course.Behind = ""
	for _, leg := range legs {
		course.Legs = append(course.Legs, leg.Leg)
		for nodes := range slices.Chunk(leg.nodes, int(leg.Batch)) {
			batch++
			for _, node := range nodes {
				task := proto.CloneOf(j.tasks[node])
				task.Batch = batch
				c.putTask(j, task)
			}
		}
	}
	c.nextBatch(j)
}

// earlierApply returns the newest open job that a rollout must wait for, or nil. Staged chores take turns even on
// different nodes, which may well be of one stage.
func (d *data) earlierApply(j *job) (found *job) {
	for _, other := range d.openJobs {
		if !other.isRealApply() || other.record.Sequence >= j.record.Sequence || found != nil && other.record.Sequence < found.record.Sequence {
			continue
		}
		if j.isChore() && !j.record.CertificatesOnly && other.takesTurnsWithChores() || overlap(j.tasks, other.tasks) {
			found = other
		}
	}
	return found
}

func (j *job) takesTurnsWithChores() bool {
	return j.isChore() && j.record.RolloutState != nil || j.record.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL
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

// nextBatch gives the turn to the next batch that has an open task. There must be one.
func (c *change) nextBatch(j *job) {
	record, step := c.edit(j), int32(1)
	if record.RolloutState.Undoing {
		step = -1
	}
	for len(j.batches[record.RolloutState.Batch]) == 0 {
		record.RolloutState.Batch += step
	}
	record.RolloutState.Soaking, record.Turn = nil, c.now
	c.woken = append(c.woken, sortedKeys(j.batches[record.RolloutState.Batch])...)
}

// stop skips the nodes that have not started, except for those that go together with some that have.
func (c *change) stop(j *job) {
	culprit := j.ended[slices.IndexFunc(j.ended, func(node string) bool { return j.spendsBudget(j.tasks[node]) })]
	reason := fmt.Sprintf("%s ended %s", culprit, j.tasks[culprit].Status)
	if j.failures > 1 {
		reason += fmt.Sprintf(" and %d more did not succeed", j.failures-1)
	}
	record := c.edit(j)
	record.RolloutState.Stopped = fmt.Sprintf("%s, and --max-failures is %d", reason, j.settings().GetMaxFailures())
	if j.isChore() {
		record.RolloutState.Stopped = reason + ", and the master's own jobs stop at the first failure"
	}
	together := legOf(record.RolloutState).GetTogether() && record.Paused == nil
	record.Paused, record.RolloutState.Soaking = nil, nil
	for _, node := range sortedKeys(j.open) {
		if task := j.tasks[node]; Status(task) == report.NodePending && (!together || task.Batch != record.RolloutState.Batch) {
			c.skip(j, node, "the rollout stopped before this node: "+record.RolloutState.Stopped)
		}
	}
}

func (c *change) skip(j *job, node, reason string) {
	c.settle(j, &storepb.Task{Job: j.record.Id, Node: node, Status: string(report.NodeSkipped), Error: reason})
}

// finish ends a job that has no open task.
func (c *change) finish(j *job) {
	record := c.edit(j)
	record.Finished, record.Paused, record.Error = c.now, nil, cmp.Or(record.Error, c.judge(j))
	if record.RolloutState != nil {
		record.RolloutState.Soaking, record.RolloutState.Behind = nil, ""
		c.rollouts = slices.DeleteFunc(c.rollouts, func(open *job) bool { return open == j })
		c.release(j)
	}
	c.conclude(j)
}

// release hands a rollout's nodes to the plain applies that it held up, whose deadlines count from now.
func (c *change) release(j *job) {
	c.woken = append(c.woken, j.ended...)
	for _, later := range c.openJobs {
		if later.record.RolloutState == nil && later.isRealApply() && later.record.Sequence > j.record.Sequence && overlap(j.tasks, later.tasks) {
			c.edit(later).Turn = c.now
		}
	}
}
