package fsm

import (
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// MaxPause keeps a forgotten job from holding its nodes for good.
const MaxPause = 24 * time.Hour

const cancelled = "the job was cancelled: "

// cancelJob ends a job at once, as a restore must. It gives up on running nodes, whose own results may still arrive.
func (c *change) cancelJob(cancel *storepb.CancelJob) error {
	j := c.jobs[cancel.Job]
	switch {
	case j == nil:
		return NoJob(cancel.Job)
	case len(j.open) == 0 && j.record.Cancelled:
		return nil
	case len(j.open) == 0:
		return Refuse("the job %s has already ended", cancel.Job)
	}
	c.cancel(j, cancel.Reason)
	for _, node := range sortedKeys(j.open) {
		c.recordEnd(j, &storepb.Task{Job: cancel.Job, Node: node, Status: string(report.NodeInterrupted), Presumed: true, Error: cancelled + cancel.Reason})
	}
	if j.record.Finished == nil {
		c.finish(j)
	}
	return nil
}

// cancel skips a job's pending nodes, and lets the running ones finish.
func (c *change) cancel(j *job, reason string) {
	record := c.edit(j)
	record.Cancelled, record.Paused = true, nil
	for _, node := range sortedKeys(j.open) {
		if Status(j.tasks[node]) == report.NodePending {
			c.skip(j, node, cancelled+reason)
		}
	}
}

// steerChangesJob reports whether a request would change a job.
func (c *change) steerChangesJob(request *pb.SteerJobRequest) bool {
	j := c.jobs[request.Id]
	switch {
	case j == nil, c.handled[request.Request] != nil:
		return false
	case request.Action == pb.SteerJobRequest_ACTION_CANCEL:
		return !j.record.Cancelled
	}
	return (request.Action == pb.SteerJobRequest_ACTION_PAUSE) == (j.record.Paused == nil)
}

func (c *change) steerJob(request *pb.SteerJobRequest) error {
	if c.handled[request.Request] != nil {
		return nil
	}
	if w := c.workflows[request.Id]; w != nil {
		return c.steerWorkflow(w, request)
	}
	j := c.jobs[request.Id]
	if err := c.checkSteer(j, request); err != nil {
		return err
	}
	switch {
	case !c.steerChangesJob(request):
	case request.Action == pb.SteerJobRequest_ACTION_CANCEL:
		c.cancel(j, "by "+c.user)
	default:
		c.pause(j, request.Action == pb.SteerJobRequest_ACTION_PAUSE)
	}
	c.markHandled(request.Request)
	return nil
}

// pause pauses a job that runs, or resumes one that is paused.
func (c *change) pause(j *job, pause bool) {
	if record := c.edit(j); pause {
		record.Paused = c.now
	} else {
		record.Paused, record.Turn = nil, c.now
	}
	c.woken = append(c.woken, sortedKeys(j.open)...)
}

func (d *data) checkSteer(j *job, request *pb.SteerJobRequest) error {
	cancels := request.Action == pb.SteerJobRequest_ACTION_CANCEL
	switch {
	case j == nil:
		return NoJob(request.Id)
	case cancels && j.record.Cancelled:
		return nil
	case j.record.Finished != nil:
		return Refuse("the job %s has already ended: it is %s", request.Id, j.status())
	case j.record.Cancelled, j.record.RolloutState.GetStopped() != "":
		return Refuse("the job %s is already ending: it is %s", request.Id, j.position())
	case cancels:
		return nil
	case !d.canPace(j.kind):
		return Refuse("only an apply can be paused and resumed, and the job %s is a ping, an exec or a dry run", request.Id)
	}
	return nil
}

func (c *change) timeUp(up *storepb.TimeUp) {
	switch j := c.openJobs[up.Job]; {
	case j == nil:
	case up.Paused != nil && proto.Equal(up.Paused, j.record.Paused):
		c.cancel(j, fmt.Sprintf("it was paused past the job time limit of %.0f hours", MaxPause.Hours()))
	case up.Soaking != nil && proto.Equal(up.Soaking, j.record.RolloutState.GetSoaking()):
		c.nextBatch(j)
	}
}

// PausedOrSoaking lists the jobs that are paused or soaking.
func (s *State) PausedOrSoaking() (jobs []*storepb.Job) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, j := range s.openJobs {
		if j.record.Paused != nil || j.record.RolloutState.GetSoaking() != nil {
			jobs = append(jobs, j.record)
		}
	}
	return jobs
}
