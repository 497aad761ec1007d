package fsm

import (
	"cmp"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/event"
	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

func (c *change) submitJob(submit *storepb.SubmitJob) error {
	record := submit.Job
	if known := c.jobs[record.GetId()]; known != nil {
		if known.record.User != c.user || !proto.Equal(known.record.Spec, record.Spec) {
			return Refuse("another job has the ID %s", record.Id)
		}
		return nil
	}
	if c.workflows[record.GetId()] != nil {
		return Refuse("another job has the ID %s", record.Id)
	}
	if c.isPruned[record.GetId()] {
		return Refuse("the job %s has already run, and its record has been pruned", record.Id)
	}
	if err := kindOf(record.GetSpec()).checkSubmit(c.data, record); err != nil {
		return err
	}
	if record == nil || len(submit.Nodes) == 0 {
		return Refuse("the job has no nodes")
	}
	c.lastSequence++
	record.User, record.Sequence, record.Started, record.FleetVersion = c.user, c.lastSequence, c.now, c.fleetVersion
	var stageOf map[string]int32
	record.RolloutState, stageOf = c.newRolloutState(submit)
	j := c.addJob(record)
	c.touched[j] = true
	for _, node := range submit.Nodes {
		c.putTask(j, &storepb.Task{Job: record.Id, Node: node, Status: string(report.NodePending), Stage: stageOf[node]})
	}
	j.kind.jobSubmitted(c, j)
	c.emitJob(event.JobStarted, j)
	for _, node := range submit.Nodes {
		if c.nodes[node] == nil {
			c.abandon(j, node)
		}
	}
	c.woken = submit.Nodes
	return nil
}

// IsClaimedWith reports whether a task is running, and the claim with a ticket has started it.
func IsClaimedWith(task *storepb.Task, ticket uint64) bool {
	return Status(task) == report.NodeRunning && task.Ticket == ticket && !IsUndo(task)
}

// startTask counts a task as started only now if its claim is repeated, since the node has then yet to begin.
func (c *change) startTask(ref *storepb.TaskRef) {
	j := c.jobs[ref.Job]
	if j != nil && c.version >= 2 && IsClaimedWith(j.tasks[ref.Node], ref.Ticket) {
		task := proto.CloneOf(j.tasks[ref.Node])
		task.Started = c.now
		c.putTask(j, task)
	} else if j != nil && Status(j.tasks[ref.Node]) == report.NodePending && c.mayStart(j, ref.Node) {
		task := proto.CloneOf(j.tasks[ref.Node])
		task.Status, task.Ticket, task.Started = string(report.NodeRunning), ref.Ticket, c.now
		c.putTask(j, task)
		c.touched[j] = true
		j.kind.taskStarted(c, j, task)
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
		current = Status(old) == report.NodeRunning && (c.version < 2 || task.Started == nil || proto.Equal(task.Started, old.Started))
	case j.kind.effect == answersOnly && j.record.RolloutState != nil: // no claim has checked that its batch has come
		current = j.inTurn()[task.Node]
	default:
		current = IsOpen(old) || old.GetPresumed()
	}
	if current {
		c.recordEnd(j, task)
	}
}

// recordEnd stores the end of a task, whatever has ended it.
func (c *change) recordEnd(j *job, task *storepb.Task) {
	old := j.tasks[task.Node]
	task = j.kind.taskEnding(c, j, task)
	task.Upkeep = nil
	c.noteFreedStage(j, old)
	if j.record.RolloutState != nil || task.Presumed {
		task.Stage, task.Batch, task.Started, task.AskedBefore = old.Stage, old.Batch, old.Started, old.AskedBefore
		task.OutsideBudget = Status(old) == report.NodePending && !j.isTurnOf(task.Node)
	}
	c.putTask(j, task)
	c.touched[j] = true
	c.woken = append(c.woken, task.Node)
	// A rollout may have an undo to come, so it finishes only when it is advanced.
	if len(j.open) == 0 && j.record.Finished == nil && j.record.RolloutState == nil {
		c.finish(j)
	} else if j.record.Finished != nil || len(j.open) > 0 {
		j.kind.resultsChanged(c, j)
	}
}

func (c *change) skip(j *job, node, reason string) {
	c.recordEnd(j, &storepb.Task{Job: j.record.Id, Node: node, Status: string(report.NodeSkipped), Error: reason})
}

// abandon ends the task of a node that is no longer enrolled.
func (c *change) abandon(j *job, node string) {
	status := report.NodeUnreachable
	if Status(j.tasks[node]) == report.NodeRunning {
		status = report.NodeInterrupted
	}
	c.recordEnd(j, &storepb.Task{Job: j.record.Id, Node: node, Status: string(status), Error: "the node was removed"})
}

// finish ends a job that has no open task.
func (c *change) finish(j *job) {
	record := c.edit(j)
	record.Finished, record.Paused, record.Error = c.now, nil, cmp.Or(record.Error, j.kind.jobError(c.data, j))
	if record.RolloutState != nil {
		c.closeRollout(j)
	}
	j.kind.resultsChanged(c, j)
	c.emitJob(event.JobEnded, j)
}
