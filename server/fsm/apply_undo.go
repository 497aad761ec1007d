package fsm

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// CanUndo reports whether the nodes of a job must be able to take it back. Only an apply can be undone.
func CanUndo(spec *pb.JobSpec) bool {
	rollout := wire.RolloutOf(spec)
	return isRealApply(spec) && (rollout.GetRollback() || rollout.GetConfirmWithin().AsDuration() > 0)
}

func (j *job) canUndo() bool   { return CanUndo(j.record.Spec) }
func (j *job) isUndoing() bool { return j.record.RolloutState.GetUndoing() }

// IsUndo reports whether a task is open again, for its node to undo the job.
func IsUndo(task *storepb.Task) bool { return task.GetUndo() == storepb.UndoStep_UNDO_STEP_ASKED }

// saveForUndo mirrors what a node does as an apply starts: it gives up its last undo record, and may begin another.
func (c *change) saveForUndo(j *job, id string) {
	if !j.canUndo() && c.nodes[id].Undoable == nil {
		return
	}
	node := c.editNode(id)
	node.Undoable = nil
	if j.canUndo() {
		node.Undoable = &storepb.Undoable{Job: j.record.Id}
		copyUndoneFields(node.Undoable, node)
	}
}

// undoneFields names what an undo restores in a node's record: every field that Undoable shares with Node.
var undoneFields = func() (names []protoreflect.Name) {
	saved, node := fieldsOf(&storepb.Undoable{}), fieldsOf(&storepb.Node{})
	for i := range saved.Len() {
		if name := saved.Get(i).Name(); node.ByName(name) != nil {
			names = append(names, name)
		}
	}
	return names
}()

func fieldsOf(message proto.Message) protoreflect.FieldDescriptors {
	return message.ProtoReflect().Descriptor().Fields()
}

// copyUndoneFields copies from a Node to an Undoable, or back.
func copyUndoneFields(to, from proto.Message) {
	for _, name := range undoneFields {
		target, source := fieldsOf(to).ByName(name), fieldsOf(from).ByName(name)
		if from.ProtoReflect().Has(source) {
			to.ProtoReflect().Set(target, from.ProtoReflect().Get(source))
		} else {
			to.ProtoReflect().Clear(target)
		}
	}
}

// restoreNode returns a node's record to what it was before a job, and notes whether the node has yet to undo it.
// It reports false if the job was not the node's last apply.
func (c *change) restoreNode(j *job, id string, undoPending bool) bool {
	if c.nodes[id].GetUndoable().GetJob() != j.record.Id {
		return false
	}
	node := c.editNode(id)
	copyUndoneFields(node, node.Undoable)
	if undoPending {
		node.Undoable.Pending = true
	} else {
		node.Undoable = nil
	}
	return true
}

// needsUndo reports whether a task may have changed its node, and the node has not tried to undo that.
func needsUndo(task *storepb.Task) bool {
	return mayHaveChanged(task) && task.Undo != storepb.UndoStep_UNDO_STEP_ANSWERED
}

// beginUndo forgets a failed rollout in every node's record, and opens again the tasks of the nodes that it changed.
// A node that was ok hears of it after the job, since it has only its own copy of its desired state to move back.
func (c *change) beginUndo(j *job) {
	state := c.edit(j).RolloutState
	state.Undoing, state.Batch = true, 0
	for _, node := range sortedKeys(j.tasks) {
		task := j.tasks[node]
		c.restoreAsked(j, task)
		changed := needsUndo(task)
		if !c.restoreNode(j, node, changed || Status(task) == report.NodeOK && j.desired() != nil) || !changed {
			continue
		}
		task = proto.CloneOf(task)
		task.Undo, task.AppliedStatus, task.Status = storepb.UndoStep_UNDO_STEP_ASKED, task.Status, string(report.NodePending)
		c.putTask(j, task)
		state.Batch = max(state.Batch, task.Batch)
	}
	j.ended = slices.DeleteFunc(j.ended, func(node string) bool { return j.open[node] })
	if len(j.open) > 0 {
		c.nextBatch(j)
	}
	c.unmarkLastApplied(j)
}

// saveAsked notes on a new job's tasks what had been asked of their nodes. That changes as the job is submitted, not as it starts.
func (c *change) saveAsked(j *job) {
	for id := range j.open {
		j.tasks[id].AskedBefore = c.nodes[id].GetAsked() // no reader has seen the task yet
	}
}

// restoreAsked also mends the jobs that were submitted meanwhile, and would otherwise fall back to this one.
func (c *change) restoreAsked(j *job, task *storepb.Task) {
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
	if !ran || !j.isUndoing() && j.rollout().GetConfirmWithin().AsDuration() == 0 {
		return
	}
	c.restoreNode(j, task.Node, false)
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
	c.recordEnd(j, task)
}

const notUndone = "not undone: "

// missedUndo is the end of a task whose undo could not be had: the apply's own result, and why it was not undone.
func missedUndo(asked *storepb.Task, reason string) *storepb.Task {
	task := proto.CloneOf(asked)
	task.Undo, task.Status, task.AppliedStatus = storepb.UndoStep_UNDO_STEP_MISSED, asked.AppliedStatus, ""
	task.Error = strings.TrimPrefix(asked.Error+"; "+notUndone+reason, "; ")
	return task
}

// pendingUndo returns the finished job that a node has yet to undo, or nil.
func (d *data) pendingUndo(node string) *job {
	undoable := d.nodes[node].GetUndoable()
	if j := d.jobs[undoable.GetJob()]; undoable.GetPending() && j != nil && j.record.Finished != nil {
		return j
	}
	return nil
}

// HasPendingUndo reports whether a node should undo a job that has ended without that.
func (s *State) HasPendingUndo(id, node string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	j := s.pendingUndo(node)
	return j != nil && j.record.Id == id
}
