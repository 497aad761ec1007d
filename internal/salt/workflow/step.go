// Package workflow compiles an SLS file of Salt's orchestration states into steps. It runs on the master, so its
// templates have only the pure functions.
package workflow

import (
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// Workflow is a compiled file.
type Workflow struct {
	// Steps are in the order in which they run. A step's requisites come before it.
	Steps    []Step
	Warnings diag.List
}

// Step is one state of a workflow. Exactly one of Apply, Call, Wait and Outcome is set. Only Apply.Set may hold a secret.
type Step struct {
	ID       string // steps that come from `names` share it
	SLS      string
	Function string // as written, such as salt.state
	Name     string
	Pos      diag.Pos

	LiteralID bool // its file spells the ID out, so that holds nothing of the pillar

	Requisites Requisites
	Watch      []int // the requisites whose changes make a test state succeed with changes, if it has none itself
	FailHard   bool  // if it fails, no later step starts
	Parallel   bool  // later steps that do not name it need not wait for it

	Nodes   *Nodes // with Apply and Call
	Apply   *Apply
	Call    *Call
	Wait    *Wait
	Outcome *Outcome
}

// Requisites are positions in Workflow.Steps, ascending. They mean what they do for a state; watch is among Require.
type Requisites struct {
	Require    []int // all succeeded
	RequireAny []int // one succeeded
	OnChanges  []int // none failed, and one changed
	// OnChangesAny holds if one changed; the others may then have failed. With OnChanges, a change under either counts.
	OnChangesAny []int
	OnFail       []int // one failed
	OnFailAll    []int // all failed
}

// Nodes says where a step's job runs, and how many of its nodes may fail.
type Nodes struct {
	Target         string        // a compound expression, never empty
	Batch, Percent int           // nodes at a time, as a number or as a share; both 0 if the step does not say
	Subset         int           // if not 0, only so many of the nodes
	Timeout        time.Duration // how long an offline node has to turn up; 0 for the workflow's --wait
	MayBeEmpty     bool          // a target that selects no node is a success
	SkipOffline    bool          // a node that is offline is left out, and is no failure
	AllowFail      int           // so many nodes may fail, besides those of FailMinions
	FailMinions    []string      // the IDs of nodes that may fail
}

// Apply applies states.
type Apply struct {
	SLS    []string // empty for what the top file gives each node
	Set    []string // the step's pillar, in the form of --set; it is to be sealed
	DryRun bool
}

// Call calls an execution function.
type Call struct {
	Function string
	Args     []value.Value
	Kwargs   *value.Dict // may be nil
}

// Wait ends once an event has come for each of IDs.
type Wait struct {
	Tag     string // a glob
	IDs     []string
	Key     string // of the event's data, under which the ID or a list of IDs stands
	Timeout time.Duration
}

// Outcome is the result of a step that has nothing to do, such as a test state.
type Outcome struct {
	Failed, Changed bool
	Comment         string
}
