package report

import "time"

// StepStatus is how one step of a workflow went.
type StepStatus string

// The statuses of a step.
const (
	StepPending StepStatus = "pending"
	StepRunning StepStatus = "running"
	StepOK      StepStatus = "ok"
	StepChanged StepStatus = "changed" // in a dry run: would change
	StepFailed  StepStatus = "failed"
	StepBlocked StepStatus = "blocked" // a requisite failed
	StepSkipped StepStatus = "skipped" // after failhard, or a cancel
	StepUnknown StepStatus = "unknown" // only in a dry run; counts as a change
)

// Workflow is the head of a workflow's report. Its ID serves wherever a job's does.
type Workflow struct {
	Job
	SLS     string `json:"sls"`
	Trigger string `json:"trigger,omitempty"` // that started it
}

// Step is one step's result. The nodes of its job are reported one by one, as a job's are.
type Step struct {
	ID       string             `json:"id"`
	SLS      string             `json:"sls"`
	Function string             `json:"function"`
	Name     string             `json:"name"`
	Target   string             `json:"target"`  // empty if it runs on no node
	Applies  []string           `json:"applies"` // the SLS files that it names
	Status   StepStatus         `json:"status"`
	Comment  string             `json:"comment"`
	Job      string             `json:"job"` // empty if it has started none
	Counts   map[NodeStatus]int `json:"counts"`
	Started  time.Time          `json:"started,omitzero"`
	Finished time.Time          `json:"finished,omitzero"`
}

// IsOpen reports whether the step has yet to end.
func (s Step) IsOpen() bool { return s.Status == StepPending || s.Status == StepRunning }
