package fsm

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// IsUndo reports whether a task is open again, for its node to undo the job.
func IsUndo(task *storepb.Task) bool { return task.GetUndo() == storepb.UndoStep_UNDO_STEP_ASKED }

func (c *change) editNode(id string) *storepb.Node {
	c.nodes[id] = proto.CloneOf(c.nodes[id])
	return c.nodes[id]
}

// recordUndoable mirrors what a node does as an apply starts: it gives up its last undo record, and may begin another.
func (c *change) recordUndoable(j *job, id string) {
	if !j.isRealApply() || !j.isUndoable() && c.nodes[id].Undoable == nil {
		return
	}
	node := c.editNode(id)
	node.Undoable = nil
	if j.isUndoable() {
		node.Undoable = &storepb.Undoable{
			Job: j.record.Id, Desired: node.Desired, Begun: node.Begun, Upkeep: node.Upkeep, Tried: node.Tried,
			FleetVersion: node.FleetVersion, InterruptedAutomaticJob: node.InterruptedAutomaticJob, NamedSls: node.NamedSls,
			History: node.History, Hotfixes: node.Hotfixes, HasStates: node.HasStates, FailedJobs: node.FailedJobs,
		}
	}
}

// takeBack returns a node's record to what it was before a job. It reports false if the job was not its last apply.
func (c *change) takeBack(j *job, id string, owed bool) bool {
	if c.nodes[id].GetUndoable().GetJob() != j.record.Id {
		return false
	}
	node := c.editNode(id)
	was := node.Undoable
	node.Desired, node.Begun, node.Upkeep, node.Tried = was.Desired, was.Begun, was.Upkeep, was.Tried
	node.FleetVersion, node.InterruptedAutomaticJob, node.NamedSls = was.FleetVersion, was.InterruptedAutomaticJob, was.NamedSls
	node.History, node.Hotfixes, node.HasStates, node.FailedJobs = was.History, was.Hotfixes, was.HasStates, was.FailedJobs
	was.Owed = true
	if !owed {
		node.Undoable = nil
	}
	return true
}

// mayHaveChanged reports whether a task may have left changes that no undo has dealt with.
func mayHaveChanged(task *storepb.Task) bool {
	return task.Undo != storepb.UndoStep_UNDO_STEP_ANSWERED &&
		Status(task).MayHaveChanged(int(task.Counts.GetChanged()), int(task.Counts.GetFailed()))
}

// rollBack forgets a failed rollout in every node's record, and opens again the tasks of the nodes that it changed.
// A node that was ok hears of it after the job, since it has only its own copy of its desired state to move back.
func (c *change) rollBack(j *job) {
	course := c.edit(j).RolloutState
	course.Undoing, course.Batch = true, 0
	for _, node := range sortedKeys(j.tasks) {
		task := j.tasks[node]
		c.takeBackAsked(j, task)
		changed := mayHaveChanged(task)
		if !c.takeBack(j, node, changed || Status(task) == report.NodeOK && j.desired() != nil) || !changed {
			continue
		}
		task = proto.CloneOf(task)
		task.Undo, task.AppliedStatus, task.Status = storepb.UndoStep_UNDO_STEP_ASKED, task.Status, string(report.NodePending)
		c.putTask(j, task)
		course.Batch = max(course.Batch, task.Batch)
	}
	j.ended = slices.DeleteFunc(j.ended, func(node string) bool { return j.open[node] })
	if len(j.open) > 0 {
		c.nextBatch(j)
	}
	c.forgetUse(j)
}

// takeBackAsked also mends the jobs that were submitted meanwhile, and would otherwise fall back to this one.
func (c *change) takeBackAsked(j *job, task *storepb.Task) {
	if c.nodes[task.Node].GetAsked().GetSequence() == j.record.Sequence {
		c.editNode(task.Node).Asked = task.AskedBefore
	}
	for _, later := range c.queues[task.Node] {
		if waiting := later.tasks[task.Node]; waiting.AskedBefore.GetSequence() == j.record.Sequence {
			waiting = proto.CloneOf(waiting)
			waiting.AskedBefore = task.AskedBefore
			c.putTask(later, waiting)
		}
	}
}

// endUndo takes a node's report that it has undone a job, whether it was asked to or had no confirmation in time.
func (c *change) endUndo(j *job, task *storepb.Task) {
	old := j.tasks[task.Node]
	ran := old.GetStarted() != nil && old.Undo != storepb.UndoStep_UNDO_STEP_ANSWERED
	if !ran || !j.isUndoing() && j.settings().GetConfirmWithin().AsDuration() == 0 {
		return
	}
	c.takeBack(j, task.Node, false)
	c.woken = append(c.woken, task.Node)
	if j.isUndoing() && Status(old) == report.NodeOK {
		return
	}
	if old.AppliedStatus == string(report.NodeInterrupted) || Status(old) == report.NodeInterrupted {
		task.Error = "the apply was interrupted before it was undone"
	}
	if Status(task) == report.NodeFailed {
		task.Error = "the undo failed, so the node may still have changes of this job"
		if task.Counts.GetTotal() == 0 && old.Counts.GetTotal() > 0 { // it has no record, and the first result says more
			task.Counts, task.Detail = old.Counts, old.Detail
		}
	}
	c.settle(j, task)
}

const notUndone = "not undone: "

// missedUndo is the end of a task whose undo could not be had: the apply's own result, and a word on why it stands.
func missedUndo(asked *storepb.Task, reason string) *storepb.Task {
	task := proto.CloneOf(asked)
	task.Undo, task.Status, task.AppliedStatus = storepb.UndoStep_UNDO_STEP_MISSED, asked.AppliedStatus, ""
	task.Error = strings.TrimPrefix(asked.Error+"; "+notUndone+reason, "; ")
	return task
}

// owedUndo returns the finished job that a node has yet to undo, or nil.
func (d *data) owedUndo(node string) *job {
	undoable := d.nodes[node].GetUndoable()
	if j := d.jobs[undoable.GetJob()]; undoable.GetOwed() && j != nil && j.record.Finished != nil {
		return j
	}
	return nil
}

// OwesUndo reports whether a node should undo a job that has ended without that.
func (s *State) OwesUndo(id, node string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.owedUndo(node)
	return j != nil && j.record.Id == id
}
