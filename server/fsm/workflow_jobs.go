package fsm

import (
	"fmt"
	"maps"
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// ErrStepNotDue refuses a step that has started already, or whose workflow has been paused or cancelled meanwhile.
const ErrStepNotDue = Refusal("that step of the workflow is not due")

// DueStep is a step whose job the leader is to submit.
type DueStep struct {
	Workflow *storepb.Workflow
	Position int
	Step     *storepb.JobStep
}

// DueSteps lists them, one for each workflow at most.
func (s *State) DueSteps() (due []DueStep) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, w := range s.openWorkflows {
		if w.isDue(w.next) {
			due = append(due, DueStep{Workflow: w.record, Position: w.next, Step: w.steps[w.next].GetJob()})
		}
	}
	return due
}

// isDue relies on advanceWorkflow, which leaves a step ready only if it needs a job.
func (w *workflow) isDue(i int) bool { return w != nil && i == w.next && w.isReady() }

// submitStepJob is the only way in which a step's job comes about, so a step runs once whatever leaders ask for.
func (c *change) submitStepJob(submit *storepb.SubmitJob) error {
	record := submit.Job
	w, i := c.workflows[record.Step.Workflow], int(record.Step.Position)
	switch {
	case !w.isDue(i):
		return ErrStepNotDue
	case c.user != w.record.User || record.Id != StepJobID(w.record.Id, i):
		return Refuse("the job is not that of the workflow's step")
	case c.jobs[record.Id] != nil:
		return Refuse("another job has the ID %s", record.Id)
	case w.isDryRun() && MayChangeNodes(record.Spec):
		return Refuse("a dry run cannot have a step that changes nodes")
	}
	record.Step.Id, record.Step.Trigger = w.steps[i].Id, w.record.Trigger
	if node := w.record.Spec.GetRemoves(); slices.Contains(w.steps[i].GetJob().GetFailMinions(), node) {
		record.Step.Tolerated = node
	}
	if err := c.submitJob(submit); err != nil {
		return err
	}
	if MayChangeNodes(record.Spec) {
		w.addNodes(submit.Nodes)
	}
	c.startStep(w, i, record.Id)
	return nil
}

// MayChangeNodes reports whether a job's work does more than read.
func MayChangeNodes(spec *pb.JobSpec) bool { return kindOf(spec).effect >= runsCommands }

func (c *change) endStepWithoutJob(end *storepb.EndStep) error {
	w := c.workflows[end.Workflow]
	if !w.isDue(int(end.Step)) {
		return ErrStepNotDue
	}
	w.addNodes(end.Nodes)
	// Whatever a function returns counts as its changes.
	c.endStep(w, int(end.Step), &storepb.StepResult{Status: end.Status, Comment: end.Comment, Changed: len(end.Nodes) > 0})
	return nil
}

// followJob ends a running step whose job has ended. To cancel that job is to cancel the workflow, whose later steps
// would otherwise go on with the work that somebody wants stopped.
func (c *change) followJob(w *workflow, i int) {
	j := c.jobs[w.results[i].Job]
	if j == nil {
		return
	}
	if j.record.Cancelled && w.record.Cancelled == "" {
		c.cancelWorkflow(w, fmt.Sprintf("its step %s was cancelled", w.steps[i].Id))
		c.advanceRollouts() // those of its parallel steps
	}
	if j.record.Finished == nil {
		return
	}
	result := resultOfJob(w.steps[i].GetJob(), j)
	if w.isDryRun() {
		w.allowForEarlierSteps(j, result)
	}
	c.endStep(w, i, result)
}

// resultOfJob judges a finished job as Salt does: a step has changes unless each node came through without any.
func resultOfJob(step *storepb.JobStep, j *job) *storepb.StepResult {
	var failed, tolerated, skipped []string
	changed, offline := false, int(j.record.LeftOut)
	for node, task := range j.tasks {
		switch status := Status(task); {
		case succeeded(task):
			changed = changed || status == report.NodeChanged || j.record.Spec.GetApply() == nil
		case status == report.NodeSkipped:
			skipped = append(skipped, node)
		case status == report.NodeUnreachable && j.record.Spec.SkipOffline:
			offline++
		case slices.Contains(step.FailMinions, node):
			tolerated, changed = append(tolerated, node), true
		default:
			failed, changed = append(failed, node), true
		}
	}
	if len(failed) <= int(step.AllowFail) {
		failed, tolerated = nil, append(tolerated, failed...)
	}
	comment := j.record.Error
	for _, part := range []struct {
		format string
		nodes  []string
	}{{"Failed on %s.", failed}, {"Failed on %s, which the step allows.", tolerated}, {"Not started on %s.", skipped}} {
		if len(part.nodes) > 0 {
			comment = sentences(comment, fmt.Sprintf(part.format, nameSome(part.nodes)))
		}
	}
	if offline > 0 {
		comment = sentences(comment, fmt.Sprintf("Left out for being offline: %d.", offline))
	}
	noneRan := offline == len(j.tasks)+int(j.record.LeftOut) && !step.MayBeEmpty
	result := outcome(len(failed)+len(skipped) > 0 || j.record.Error != "" || noneRan, changed, comment)
	result.Nodes = maps.Clone(j.counts)
	return result
}

// allowForEarlierSteps qualifies a dry run on nodes that it has seen without the changes of earlier steps.
func (w *workflow) allowForEarlierSteps(j *job, result *storepb.StepResult) {
	var behind, changing []string
	for node, task := range j.tasks {
		if w.nodes[node] {
			behind = append(behind, node)
		} else if Status(task) == report.NodeChanged {
			changing = append(changing, node)
		}
	}
	w.addNodes(changing)
	if len(behind) == 0 {
		return
	}
	result.Comment = sentences(result.Comment, fmt.Sprintf("It may go otherwise once earlier steps have changed %s.", nameSome(behind)))
	if stepStatus(result) == report.OK {
		result.Status, result.MayChange = string(report.Unknown), true
	}
}

// isInWorkflow reports whether an open workflow has begun to work on a node. An automatic job between two steps could
// take back what the first has done, such as to stop a service.
func (d *data) isInWorkflow(node string) bool {
	return slices.ContainsFunc(d.openWorkflows, func(w *workflow) bool { return !w.isDryRun() && w.nodes[node] })
}

// isStepOfTrigger reports whether a job belongs to a workflow that no user has asked for.
func (j *job) isStepOfTrigger() bool { return j.record.Step != nil && IsMastersOwn(j.record.User) }
