package fsm

import (
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func (c *change) steerWorkflow(w *workflow, request *pb.SteerJobRequest) error {
	cancels := request.Action == pb.SteerJobRequest_ACTION_CANCEL
	switch {
	case cancels && w.record.Cancelled != "":
	case w.record.Finished != nil:
		return Refuse("the workflow %s has already ended: it is %s", request.Id, w.status())
	case w.record.Cancelled != "":
		return Refuse("the workflow %s is already ending: it is cancelled", request.Id)
	case cancels:
		c.cancelWorkflow(w, "by "+c.user)
	default:
		c.pauseWorkflow(w, request.Action == pb.SteerJobRequest_ACTION_PAUSE)
	}
	c.markHandled(request.Request)
	return nil
}

// steerChangesWorkflow reports whether a request would change a workflow or one of its jobs.
func (c *change) steerChangesWorkflow(w *workflow, request *pb.SteerJobRequest) bool {
	if request.Action == pb.SteerJobRequest_ACTION_CANCEL {
		return w.record.Cancelled == ""
	}
	pauses := request.Action == pb.SteerJobRequest_ACTION_PAUSE
	return pauses == (w.record.Paused == nil) || slices.ContainsFunc(c.steerableJobs(w), func(j *job) bool { return pauses == (j.record.Paused == nil) })
}

// steerableJobs lists the jobs of a workflow's running steps that are not ending already.
func (d *data) steerableJobs(w *workflow) (jobs []*job) {
	for _, i := range w.running {
		if j := d.openJobs[w.results[i].Job]; j != nil && !j.record.Cancelled && j.record.RolloutState.GetStopped() == "" {
			jobs = append(jobs, j)
		}
	}
	return jobs
}

// pauseWorkflow pauses or resumes a workflow and its running jobs. A wait goes on, since its events will not come again.
func (c *change) pauseWorkflow(w *workflow, pause bool) {
	if !pause {
		c.editWorkflow(w).Paused = nil
	} else if w.record.Paused == nil {
		c.editWorkflow(w).Paused = c.now
	}
	for _, j := range c.steerableJobs(w) {
		if pause == (j.record.Paused == nil) {
			c.pause(j, pause)
		}
	}
}

// cancelWorkflow lets running nodes finish.
func (c *change) cancelWorkflow(w *workflow, reason string) {
	c.cancelSteps(w, reason)
	for _, j := range c.steerableJobs(w) {
		c.cancel(j, reason)
	}
}

// cancelSteps ends a workflow's waits and starts nothing more, not even a step under onfail.
func (c *change) cancelSteps(w *workflow, reason string) {
	record := c.editWorkflow(w)
	record.Cancelled, record.Paused = "the workflow was cancelled: "+reason, nil
	for _, i := range slices.Clone(w.running) {
		if w.steps[i].GetWait() != nil {
			c.recordStepEnd(w, i, &storepb.StepResult{Status: string(report.Skipped), Comment: "Stopped waiting: " + record.Cancelled})
		}
	}
	c.skipPendingSteps(w, record.Cancelled)
}

// cancelRestoredWorkflows leaves their jobs to the restore, which cancels every open one.
func (c *change) cancelRestoredWorkflows() {
	for _, w := range c.openWorkflows {
		if w.record.Cancelled == "" {
			c.cancelSteps(w, "the cluster was restored from a backup, and more steps may have run after that was taken")
		}
	}
}
