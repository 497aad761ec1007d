package store

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// job is a job with its tasks. A task goes from pending to running to an end, and may skip running.
type job struct {
	record  *storepb.Job
	tasks   map[string]*storepb.Task // by node
	open    map[string]bool          // the nodes whose task has not ended
	ended   []string                 // the others, in the order they ended
	packs   []string                 // that hold the details of its results
	counts  map[string]int32         // tasks by status
	changed chan struct{}            // closed and replaced whenever a task changes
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
	case len(j.open) > 0:
		return report.JobRunning
	case int(j.counts[string(report.NodeOK)]+j.counts[string(report.NodeChanged)]) == len(j.tasks):
		return report.JobSucceeded
	}
	return report.JobFailed
}

func (d *data) addJob(record *storepb.Job) *job {
	j := &job{record: record, tasks: map[string]*storepb.Task{}, counts: map[string]int32{}, changed: make(chan struct{})}
	d.jobs[record.Id] = j
	d.history = append(d.history, j)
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
	switch {
	case old == nil && IsOpen(task):
		d.enqueue(j, node)
	case old == nil:
		j.ended = append(j.ended, node)
	case IsOpen(old) && !IsOpen(task):
		j.ended = append(j.ended, node)
		d.dequeue(j, node)
	}
}

func (d *data) enqueue(j *job, node string) {
	if j.open == nil {
		j.open = map[string]bool{}
		d.openJobs[j.record.Id] = j
	}
	j.open[node] = true
	d.queues[node] = append(d.queues[node], j)
}

func (d *data) dequeue(j *job, node string) {
	if delete(j.open, node); len(j.open) == 0 {
		j.open = nil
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
	j := c.addJob(record)
	for _, node := range submit.Nodes {
		c.putTask(j, &storepb.Task{Job: record.Id, Node: node, Status: string(report.NodePending)})
	}
	for _, node := range submit.Nodes {
		if c.nodes[node] == nil {
			c.abandon(j, node)
		}
	}
	c.recordAsked(j)
	c.recordUse(j)
	c.woken = submit.Nodes
	return nil
}

func (c *change) startTask(ref *storepb.TaskRef) {
	j := c.jobs[ref.Job]
	if j != nil && Status(j.tasks[ref.Node]) == report.NodePending && c.mayStart(j, ref.Node) {
		c.putTask(j, &storepb.Task{Job: ref.Job, Node: ref.Node, Status: string(report.NodeRunning), Ticket: ref.Ticket, Started: c.now})
		c.touched[j] = true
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
	c.recordUpkeep(j, task)
	task.Upkeep = nil
	c.putTask(j, task)
	c.touched[j] = true
	c.woken = append(c.woken, task.Node)
	if len(j.open) == 0 && j.record.Finished == nil {
		j.record = proto.CloneOf(j.record)
		j.record.Finished = c.now
	}

	desired := j.desired()
	if desired == nil {
		return
	}
	c.recordAttempt(j, task)
	if Status(task) != report.NodeOK && Status(task) != report.NodeChanged {
		return
	}
	if node := c.nodes[task.Node]; node != nil && node.Desired.GetSequence() < desired.Sequence {
		node = proto.CloneOf(node)
		node.Desired = desired
		c.nodes[node.Id] = node
	}
	if j.record.WholeFleet && j.status() == report.JobSucceeded && c.fleetDefault.GetSequence() < desired.Sequence {
		c.fleetDefault = desired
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
