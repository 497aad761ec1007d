package fsm

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// A step has the statuses of a state, and these two until it ends.
const (
	stepPending report.StateStatus = "pending"
	stepRunning report.StateStatus = "running"
)

// workflow is a workflow with its steps, which start in order. A step goes from pending to running to an end, and may
// skip running. Only after a parallel step does the next one start before it has ended.
type workflow struct {
	record  *storepb.Workflow
	steps   []*storepb.Step
	results []*storepb.StepResult
	// While it is open: the nodes that its steps may have changed, or in a dry run would have.
	nodes map[string]bool

	next    int   // the first pending step
	running []int // ascending
	waits   []int // the steps that wait for events
}

// workflowIndex is the workflows that the state keeps.
type workflowIndex struct {
	workflows     map[string]*workflow
	workflowList  []*workflow // oldest first
	openWorkflows []*workflow // oldest first
}

func stepStatus(result *storepb.StepResult) report.StateStatus {
	return report.StateStatus(result.Status)
}

func stepFailed(result *storepb.StepResult) bool {
	return stepStatus(result) == report.Failed || stepStatus(result) == report.Blocked
}

// StepJobID returns the ID of a step's job. Every leader arrives at the same one.
func StepJobID(workflow string, step int) string {
	hash := sha256.Sum256(fmt.Appendf(nil, "%s %d", workflow, step))
	return hex.EncodeToString(hash[:6])
}

func (w *workflow) status() report.JobStatus {
	switch {
	case w.record.Cancelled != "":
		return report.JobCancelled
	case w.record.Paused != nil:
		return report.JobPaused
	case w.record.Finished == nil:
		return report.JobRunning
	case slices.ContainsFunc(w.results, stepFailed):
		return report.JobFailed
	}
	return report.JobSucceeded
}

func (w *workflow) isDryRun() bool { return w.record.Spec.GetDryRun() }

func (x *workflowIndex) addWorkflow(record *storepb.Workflow, steps []*storepb.Step) *workflow {
	w := &workflow{record: record, steps: steps, results: make([]*storepb.StepResult, len(steps)), nodes: map[string]bool{}}
	pending := &storepb.StepResult{Status: string(stepPending)}
	for i, step := range steps {
		w.results[i] = pending
		if step.GetWait() != nil {
			w.waits = append(w.waits, i)
		}
	}
	if x.workflows == nil {
		x.workflows = map[string]*workflow{}
	}
	x.workflows[record.Id], x.workflowList = w, append(x.workflowList, w)
	if record.Finished == nil {
		x.openWorkflows = append(x.openWorkflows, w)
	}
	return w
}

// putResult stores how far a step has come, and keeps the indexes in step.
func (w *workflow) putResult(i int, result *storepb.StepResult) {
	w.results[i] = result
	if stepStatus(result) != stepPending {
		w.next = max(w.next, i+1)
	}
	switch at, listed := slices.BinarySearch(w.running, i); {
	case stepStatus(result) == stepRunning && !listed:
		w.running = slices.Insert(w.running, at, i)
	case stepStatus(result) != stepRunning && listed:
		w.running = slices.Delete(w.running, at, at+1)
	}
}

func (w *workflow) addNodes(nodes []string) {
	for _, node := range nodes {
		w.nodes[node] = true
	}
}

// editWorkflow replaces a workflow's record, and returns the new one for the caller to change.
func (c *change) editWorkflow(w *workflow) *storepb.Workflow {
	w.record, c.workflowsTouched = proto.CloneOf(w.record), true
	return w.record
}

func (x *workflowIndex) saveWorkflows(add func(*storepb.Record)) {
	for _, w := range x.workflowList {
		add(&storepb.Record{Item: &storepb.Record_Workflow{Workflow: &storepb.WorkflowRecord{
			Workflow: w.record, Steps: w.steps, Results: slices.Clone(w.results), Nodes: sortedKeys(w.nodes),
		}}})
	}
}

func (x *workflowIndex) restoreWorkflow(stored *storepb.WorkflowRecord) error {
	if stored.Workflow == nil || len(stored.Results) != len(stored.Steps) || !requisitesComeFirst(stored.Steps) {
		return errors.New("a workflow is damaged")
	}
	w := x.addWorkflow(stored.Workflow, stored.Steps)
	for i, result := range stored.Results {
		w.putResult(i, result)
	}
	w.addNodes(stored.Nodes)
	return nil
}
