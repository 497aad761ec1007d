package store

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// job is a job with its tasks. A task goes from pending to running to an end, and may skip running.
// A rollback opens it once more.
type job struct {
	record  *storepb.Job
	tasks   map[string]*storepb.Task // by node
	open    map[string]bool          // the nodes whose task has not ended
	ended   []string                 // the others, in the order they ended
	packs   []string                 // that hold the details of its results
	counts  map[string]int32         // tasks by status
	changed chan struct{}            // closed and replaced whenever a task changes

	// Of a rollout only.
	batches  map[int32]map[string]bool // the nodes in open, by batch
	failures int                       // tasks that count against its budget
}

// Status returns a task's status, which is empty for nil.
func Status(task *storepb.Task) report.NodeStatus { return report.NodeStatus(task.GetStatus()) }

// IsOpen reports whether a task exists and has not ended.
func IsOpen(task *storepb.Task) bool {
	return Status(task) == report.NodePending || Status(task) == report.NodeRunning
}

func (j *job) announce() {
	close(j.changed)
	j.changed = make(chan struct{})
}

func (j *job) status() report.JobStatus {
	switch {
	case j.record.Cancelled:
		return report.JobCancelled
	case j.record.Paused != nil:
		return report.JobPaused
	case len(j.open) > 0:
		return report.JobRunning
	case j.succeeded() == len(j.tasks) && !j.isUndoing():
		return report.JobSucceeded
	}
	return report.JobFailed
}

func (j *job) succeeded() int {
	return int(j.counts[string(report.NodeOK)] + j.counts[string(report.NodeChanged)])
}

func (d *data) addJob(record *storepb.Job) *job {
	j := &job{record: record, tasks: map[string]*storepb.Task{}, counts: map[string]int32{}, changed: make(chan struct{})}
	d.jobs[record.Id] = j
	d.history = append(d.history, j)
	if record.Course != nil && record.Finished == nil {
		d.rollouts = append(d.rollouts, j)
	}
	return j
}

// putTask stores a task and keeps every index in step.
func (d *data) putTask(j *job, task *storepb.Task) {
	node, old := task.Node, j.tasks[task.Node]
	j.tasks[node] = task
	j.counts[task.Status]++
	if pack := task.Detail.GetPack(); pack != "" && (j.packs == nil || pack != j.packs[len(j.packs)-1]) {
		j.packs = append(j.packs, pack)
	}
	if old != nil {
		if j.counts[old.Status]--; j.counts[old.Status] == 0 {
			delete(j.counts, old.Status)
		}
	}
	if j.record.Course != nil {
		j.indexRollout(old, task)
	}
	switch {
	case !IsOpen(old) && IsOpen(task):
		d.enqueue(j, node)
	case old == nil:
		j.ended = append(j.ended, node)
	case IsOpen(old) && !IsOpen(task):
		j.ended = append(j.ended, node)
		d.dequeue(j, node)
	}
}

func (j *job) indexRollout(old, task *storepb.Task) {
	if j.spendsBudget(old) {
		j.failures--
	}
	if j.spendsBudget(task) {
		j.failures++
	}
	if delete(j.batches[old.GetBatch()], task.Node); len(j.batches[old.GetBatch()]) == 0 {
		delete(j.batches, old.GetBatch())
	}
	if IsOpen(task) {
		if j.batches == nil {
			j.batches = map[int32]map[string]bool{}
		}
		if j.batches[task.Batch] == nil {
			j.batches[task.Batch] = map[string]bool{}
		}
		j.batches[task.Batch][task.Node] = true
	}
}

func (d *data) enqueue(j *job, node string) {
	if j.open == nil {
		j.open = map[string]bool{}
		d.openJobs[j.record.Id] = j
	}
	j.open[node] = true
	at, _ := slices.BinarySearchFunc(d.queues[node], j, func(a, b *job) int { return cmp.Compare(a.record.Sequence, b.record.Sequence) })
	d.queues[node] = slices.Insert(d.queues[node], at, j)
}

func (d *data) dequeue(j *job, node string) {
	if delete(j.open, node); len(j.open) == 0 {
		j.open, j.batches = nil, nil
		delete(d.openJobs, j.record.Id)
	}
	if d.queues[node] = slices.DeleteFunc(d.queues[node], func(queued *job) bool { return queued == j }); len(d.queues[node]) == 0 {
		delete(d.queues, node)
	}
}

func (c *change) submitJob(submit *storepb.SubmitJob) error {
	record := submit.Job
	if known := c.jobs[record.GetId()]; known != nil {
		if known.record.User != c.user || !proto.Equal(known.record.Spec, record.Spec) {
			return refuse("another job has the ID %s", record.Id)
		}
		return nil
	}
	if c.isPruned[record.GetId()] {
		return refuse("the job %s has already run, and its record has been pruned", record.Id)
	}
	if apply := record.GetSpec().GetApply(); apply != nil && c.revisions[apply.Revision] == nil {
		return refuse("there is no revision %.64q", apply.Revision)
	}
	if record == nil || len(submit.Nodes) == 0 {
		return refuse("the job has no nodes")
	}
	c.lastSequence++
	record.User, record.Sequence, record.Started, record.FleetVersion = c.user, c.lastSequence, c.now, c.fleetVersion
	var stageOf map[string]int32
	record.Course, stageOf = courseOf(submit)
	j := c.addJob(record)
	c.touched[j] = true
	c.recordUse(j)
	for _, node := range submit.Nodes {
		task := &storepb.Task{Job: record.Id, Node: node, Status: string(report.NodePending), Stage: stageOf[node]}
		if j.settings().GetRollback() && j.desired() != nil {
			task.AskedBefore = c.nodes[node].GetAsked()
		}
		c.putTask(j, task)
	}
	for _, node := range submit.Nodes {
		if c.nodes[node] == nil {
			c.abandon(j, node)
		}
	}
	c.recordAsked(j)
	c.woken = submit.Nodes
	return nil
}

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
	if j.record.Course != nil || task.Presumed {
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
	if len(j.open) == 0 && j.record.Finished == nil && j.record.Course == nil {
		c.finish(j)
	} else if j.record.Finished != nil || len(j.open) > 0 {
		c.conclude(j)
	}
}

func (c *change) recordDesired(j *job, task *storepb.Task) {
	node := c.nodes[task.Node]
	if node == nil || !j.isRealApply() || Status(task) != report.NodeOK && Status(task) != report.NodeChanged {
		return
	}
	if desired := j.desired(); desired == nil {
		recordNamed(c.editNode(node.Id), j.record.Spec.GetApply().Sls)
	} else if node.Desired.GetSequence() < desired.Sequence {
		node = c.editNode(node.Id)
		node.Desired, node.NamedSls = desired, nil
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
