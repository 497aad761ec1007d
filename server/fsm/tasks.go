package fsm

import (
	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

func (c *change) startTask(ref *storepb.TaskRef) {
	j := c.jobs[ref.Job]
	if j != nil && Status(j.tasks[ref.Node]) == report.NodePending && c.mayStart(j, ref.Node) {
		task := proto.CloneOf(j.tasks[ref.Node])
		task.Status, task.Ticket, task.Started = string(report.NodeRunning), ref.Ticket, c.now
		c.putTask(j, task)
		c.touched[j] = true
		if !IsUndo(task) {
			c.recordUndoable(j, ref.Node)
		}
	}
}

// endTask drops an end that has been overtaken, such as a deadline that passed just as the node claimed the job.
func (c *change) endTask(task *storepb.Task) {
	j := c.jobs[task.Job]
	if j == nil || IsOpen(task) {
		return
	}
	var current bool
	switch old := j.tasks[task.Node]; {
	case task.Undo == storepb.UndoStep_UNDO_STEP_ANSWERED:
		c.endUndo(j, task)
	case IsUndo(old) != IsUndo(task): // the end of an apply is not that of its undo
	case Status(task) == report.NodeUnreachable, task.Unstarted:
		current = Status(old) == report.NodePending
	case task.Presumed:
		current = Status(old) == report.NodeRunning
	default:
		current = IsOpen(old) || old.GetPresumed()
	}
	if current {
		c.settle(j, task)
	}
}

// settle ends a task, and moves the desired states that it earns.
func (c *change) settle(j *job, task *storepb.Task) {
	old := j.tasks[task.Node]
	switch answered := task.Undo == storepb.UndoStep_UNDO_STEP_ANSWERED; {
	case IsUndo(old) && !answered:
		task = missedUndo(old, task.Error)
	case old.Undo == storepb.UndoStep_UNDO_STEP_MISSED && !answered:
		task.Undo, task.Error = old.Undo, notUndone+"its result came after the rollback"
	case !answered && !j.isUndoing() && (!task.Unstarted || !j.settings().GetRollback()):
		c.recordUpkeep(j, task)
		c.recordDesired(j, task)
	}
	task.Upkeep = nil
	c.noteVacancy(j, old)
	if j.record.RolloutState != nil || task.Presumed {
		task.Stage, task.Batch, task.Started, task.AskedBefore = old.Stage, old.Batch, old.Started, old.AskedBefore
		task.Excused = Status(old) == report.NodePending && !j.isTurnOf(task.Node)
	}
	c.putTask(j, task)
	c.touched[j] = true
	c.woken = append(c.woken, task.Node)
	if j.desired() != nil {
		c.recordAttempt(j, task)
	}
	// A rollout may have an undo to come, so it finishes only when it is advanced.
	if len(j.open) == 0 && j.record.Finished == nil && j.record.RolloutState == nil {
		c.finish(j)
	} else if j.record.Finished != nil || len(j.open) > 0 {
		c.conclude(j)
	}
}

func (c *change) recordDesired(j *job, task *storepb.Task) {
	node := c.nodes[task.Node]
	if node == nil || !j.isRealApply() || !succeeded(task) {
		return
	}
	if desired := j.desiredOf(node.Id); desired == nil {
		recordNamed(c.editNode(node.Id), j.record.Spec.GetApply().Sls)
	} else if node.Desired.GetSequence() < desired.Sequence {
		node = c.editNode(node.Id)
		leavesDefault := c.fleetDefault != nil && SameDesired(node.Desired, c.fleetDefault)
		c.recordHistory(node, desired)
		node.Desired, node.NamedSls = desired, nil
		node.HasStates = c.version >= 2 && task.Counts.GetTotal() > 0
		if leavesDefault && desired.GoesBack && !j.isUndoable() { // one that may be undone waits for its end
			c.stepDefaultBack(j)
		}
	}
}

// recordAttempt notes on a node how an apply ended, unless it never got there.
func (c *change) recordAttempt(j *job, task *storepb.Task) {
	node, reached := c.nodes[task.Node], Status(task) != report.NodeUnreachable && Status(task) != report.NodeSkipped
	if node != nil && reached && node.LastApply.GetSequence() <= j.record.Sequence {
		node = proto.CloneOf(node)
		node.LastApply = &storepb.Attempt{Status: task.Status, Sequence: j.record.Sequence, Job: j.record.Id}
		c.nodes[node.Id] = node
	}
}
