package fsm

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/event"
	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	maxOpenWorkflows = 100
	// MaxStepText bounds a step's comment, and each of its names, in characters.
	MaxStepText = 1000
)

// startWorkflow stores a workflow for a user, who had a key. Its steps begin once the command's own work is done.
func (c *change) startWorkflow(submit *storepb.SubmitWorkflow, user string, key []byte) error {
	id, spec := submit.Workflow.GetId(), submit.Workflow.GetSpec()
	switch known := c.workflows[id]; {
	case known != nil && known.record.User == user && proto.Equal(known.record.Spec, spec):
		return nil
	case known != nil, c.jobs[id] != nil:
		return Refuse("another job has the ID %s", id)
	case c.isPruned[id]:
		return Refuse("the workflow %s has already run, and its record has been pruned", id)
	case c.revisions[spec.GetRevision()] == nil:
		return Refuse("there is no revision %.64q", spec.GetRevision())
	case !requisitesComeFirst(submit.Steps):
		return Refuse("a step of the workflow comes before one of its requisites")
	case len(c.openWorkflows) >= maxOpenWorkflows:
		return Refuse("past the limit of %d open workflows: see `kmaster jobs list`", maxOpenWorkflows)
	}
	if err := c.checkRemoval(submit.Workflow); err != nil {
		return err
	}
	w := c.addWorkflow(submit.Workflow, submit.Steps)
	if node := w.removes(); node != "" {
		w.nodes[node] = true // so it gets no automatic job
	}
	record := c.editWorkflow(w)
	record.User, record.UserKey, record.Started = user, key, c.now
	c.useRevision(spec.Revision)
	c.emitWorkflow(event.WorkflowStarted, w)
	return nil
}

// advanceWorkflows follows each command.
func (c *change) advanceWorkflows() {
	for _, w := range slices.Clone(c.openWorkflows) {
		c.advanceWorkflow(w)
	}
}

// advanceWorkflow takes a workflow as far as it can go without the leader, which submits the job of a step that is due.
func (c *change) advanceWorkflow(w *workflow) {
	c.keepOutOfService(w)
	for _, i := range slices.Clone(w.running) {
		c.followJob(w, i)
	}
	for w.isReady() {
		i := w.next
		step := w.steps[i]
		switch v := w.judge(i); {
		case v.ends != nil:
			c.endStep(w, i, v.ends)
		case step.GetJob() != nil:
			return
		case step.GetWait() != nil:
			c.startWait(w, i)
		default:
			c.endStep(w, i, w.resultOfFixed(step.GetFixed()))
		}
	}
	if w.next == len(w.steps) && len(w.running) == 0 {
		c.finishWorkflow(w)
	}
}

// isReady reports whether the first pending step has nothing to wait for.
func (w *workflow) isReady() bool {
	if w.next == len(w.steps) || w.record.Paused != nil {
		return false
	}
	return !slices.ContainsFunc(w.running, func(i int) bool {
		return !w.steps[i].Parallel || slices.Contains(requisitesOf(w.steps[w.next]), int32(i))
	})
}

func outcome(failed, changed bool, comment string) *storepb.StepResult {
	status := report.OK
	if failed {
		status = report.Failed
	} else if changed {
		status = report.Changed
	}
	return &storepb.StepResult{Status: string(status), Changed: changed, Comment: comment}
}

// resultOfFixed lets a test state react to watch, as Salt's do.
func (w *workflow) resultOfFixed(step *storepb.FixedStep) *storepb.StepResult {
	switch unsure := w.stepsThat(stepMayChange, step.GetWatch()); {
	case step.GetChanged():
	case len(w.stepsThat(stepChanged, step.GetWatch())) > 0:
		return outcome(false, true, "Watch statement fired.")
	case len(unsure) > 0:
		return &storepb.StepResult{Status: string(report.Unknown), Comment: "Whether it reacts depends on " + nameSome(unsure) + ".", MayChange: true}
	}
	return outcome(step.GetFailed(), step.GetChanged(), step.GetComment())
}

// startStep marks the first pending step as running.
func (c *change) startStep(w *workflow, i int, job string) {
	w.putResult(i, &storepb.StepResult{Status: string(stepRunning), Job: job, Started: c.now, Seen: w.results[i].Seen})
	c.emitStep(event.StepStarted, w, i)
}

// endStep stores the result of a step that has had its turn.
func (c *change) endStep(w *workflow, i int, result *storepb.StepResult) {
	if unsure := w.judge(i).unsure; unsure != "" {
		result.Status, result.Comment = string(report.Unknown), sentences("Whether it runs depends on "+unsure+".", result.Comment)
		result.Changed, result.MayChange = false, result.Changed || result.MayChange
	}
	c.recordStepEnd(w, i, result)
	if w.steps[i].FailHard && stepFailed(result) {
		c.skipPendingSteps(w, fmt.Sprintf("%s failed, and has failhard", w.steps[i].Id))
	}
}

func (c *change) recordStepEnd(w *workflow, i int, result *storepb.StepResult) {
	result.Job, result.Started, result.Finished = w.results[i].Job, w.results[i].Started, c.now
	result.Comment = fmt.Sprintf("%.*s", MaxStepText, result.Comment)
	if result.Started == nil {
		result.Started = c.now
	}
	w.putResult(i, result)
	c.emitStep(event.StepEnded, w, i)
}

// skipPendingSteps has no event for each, since they never had their turn.
func (c *change) skipPendingSteps(w *workflow, reason string) {
	skipped := &storepb.StepResult{Status: string(report.Skipped), Comment: fmt.Sprintf("Not run: %.*s", MaxStepText, reason)}
	for w.next < len(w.steps) {
		w.putResult(w.next, skipped)
	}
	c.workflowsTouched = true
}

// finishWorkflow drops what only an open workflow needs, its secrets above all.
func (c *change) finishWorkflow(w *workflow) {
	record := c.editWorkflow(w)
	record.Finished, record.Paused, w.nodes = c.now, nil, nil
	kept := make([]*storepb.Step, len(w.steps))
	for i, step := range w.steps {
		kept[i] = &storepb.Step{Id: step.Id, Sls: step.Sls, Function: step.Function, Name: step.Name, File: step.File, Line: step.Line}
		if job := step.GetJob(); job != nil {
			kept[i].Action = &storepb.Step_Job{Job: &storepb.JobStep{Target: job.Target, Applies: job.Applies}}
		}
	}
	w.steps, w.waits = kept, nil
	c.openWorkflows = slices.DeleteFunc(c.openWorkflows, func(open *workflow) bool { return open == w })
	c.useRevision(record.Spec.Revision)
	if node := w.removes(); node != "" && w.status() == report.JobSucceeded {
		c.forgetNode(node)
	}
	c.emitWorkflow(event.WorkflowEnded, w)
}

func (c *change) emitWorkflow(eventType string, w *workflow) {
	c.emit(&pb.Event{
		Type: eventType, Workflow: w.record.Id, User: w.record.User, Trigger: w.record.Trigger, Status: string(w.status()),
		Kind: workflowAction(w.record.Spec), Detail: w.record.Spec.GetSls(),
	})
}

func (c *change) emitStep(eventType string, w *workflow, i int) {
	c.workflowsTouched = true
	c.emit(&pb.Event{
		Type: eventType, Workflow: w.record.Id, User: w.record.User, Trigger: w.record.Trigger,
		Step: w.steps[i].Id, Job: w.results[i].Job, Status: w.results[i].Status,
	})
}
