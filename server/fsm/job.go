package fsm

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// job is a job with its tasks. A task goes from pending to running to an end, and may skip running.
// The undo of an apply opens it once more.
type job struct {
	record  *storepb.Job
	kind    *kind
	tasks   map[string]*storepb.Task // by node
	open    map[string]bool          // the nodes whose task has not ended
	ended   []string                 // the others, in the order they ended
	packs   []string                 // that hold the details of its results
	counts  map[string]int32         // tasks by status
	changed chan struct{}            // closed and replaced whenever a task changes

	// Of a rollout only.
	batches  map[int32]map[string]bool // the nodes in open, by batch
	failures int                       // tasks that count against its budget
	running  map[string]int            // tasks, by the name of their stage
}

// Status returns a task's status, which is empty for nil.
func Status(task *storepb.Task) report.NodeStatus { return report.NodeStatus(task.GetStatus()) }

// IsOpen reports whether a task exists and has not ended.
func IsOpen(task *storepb.Task) bool {
	return Status(task) == report.NodePending || Status(task) == report.NodeRunning
}

func succeeded(task *storepb.Task) bool {
	return Status(task) == report.NodeOK || Status(task) == report.NodeChanged
}

// mayHaveChanged is the rule of report.NodeStatus.MayHaveChanged, for a task.
func mayHaveChanged(task *storepb.Task) bool {
	return Status(task).MayHaveChanged(int(task.Counts.GetChanged()), int(task.Counts.GetFailed()))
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
	case j.succeeded() == len(j.tasks) && !j.isUndoing() && j.record.Error == "":
		return report.JobSucceeded
	}
	return report.JobFailed
}

func (j *job) succeeded() int {
	return int(j.counts[string(report.NodeOK)] + j.counts[string(report.NodeChanged)])
}

func (d *data) addJob(record *storepb.Job) *job {
	j := &job{record: record, kind: kindOf(record.Spec), tasks: map[string]*storepb.Task{}, counts: map[string]int32{}, changed: make(chan struct{})}
	d.jobs[record.Id] = j
	d.jobList = append(d.jobList, j)
	if record.RolloutState != nil && record.Finished == nil {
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
		j.counts[old.Status]--
		if j.counts[old.Status] == 0 {
			delete(j.counts, old.Status)
		}
	}
	if j.record.RolloutState != nil {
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
	delete(j.open, node)
	if len(j.open) == 0 {
		j.open, j.batches = nil, nil
		delete(d.openJobs, j.record.Id)
	}
	d.queues[node] = slices.DeleteFunc(d.queues[node], func(queued *job) bool { return queued == j })
	if len(d.queues[node]) == 0 {
		delete(d.queues, node)
	}
}

// edit replaces a job's record, and returns the new one for the caller to change.
func (c *change) edit(j *job) *storepb.Job {
	j.record = proto.CloneOf(j.record)
	c.touched[j] = true
	return j.record
}
