package store

import (
	"google.golang.org/protobuf/proto"

	"kmaster/internal/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// cancelJob skips a job's pending nodes and gives up on its running ones, whose own results may still arrive.
func (c *change) cancelJob(cancel *storepb.CancelJob) error {
	j := c.jobs[cancel.Job]
	switch {
	case j == nil:
		return refuse("there is no job %.64q", cancel.Job)
	case j.record.Cancelled:
		return nil
	case len(j.open) == 0:
		return refuse("the job %s has already ended", cancel.Job)
	}
	j.record = proto.CloneOf(j.record)
	j.record.Cancelled = true
	for _, node := range sortedKeys(j.open) {
		end := &storepb.Task{Job: cancel.Job, Node: node, Status: string(report.NodeSkipped), Error: "the job was cancelled: " + cancel.Reason}
		if Status(j.tasks[node]) == report.NodeRunning {
			end.Status, end.Presumed = string(report.NodeInterrupted), true
		}
		c.settle(j, end)
	}
	return nil
}
