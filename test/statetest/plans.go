package statetest

import (
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/savedplan"
)

// SavePlan makes a plan, holds the later runs to it, and returns its states.
func (n *Node) SavePlan() []report.State {
	n.T.Helper()
	n.Job.Plan, n.Job.SavePlan = nil, true
	result := n.Run(n.T.Context(), true)
	if result.Status == report.NodeFailed {
		n.T.Fatal(Describe(result))
	}
	states := slices.DeleteFunc(result.States, func(s report.State) bool { return !s.Changing() })
	n.Job.Plan, n.Job.SavePlan = &savedplan.Plan{States: states}, false
	return states
}

// RefusesPlan checks that the dry run and the apply both find a difference from the plan, with the given text.
func (n *Node) RefusesPlan(text string) {
	n.T.Helper()
	before := n.Files()
	for _, dryRun := range []bool{true, false} {
		result := n.Run(n.T.Context(), dryRun)
		if errors := result.Errors.Error(); result.Status != report.NodeFailed || !strings.Contains(errors, "no longer those of the plan") ||
			!strings.Contains(errors, n.Expand(text)) || !dryRun && len(result.States) > 0 {
			n.T.Fatalf("want a refusal with %q:\n%s", text, Describe(result))
		}
	}
	n.ExpectFiles(before)
}

// AcceptsPlan checks that the apply finds no difference from the plan, before or after.
func (n *Node) AcceptsPlan() {
	n.T.Helper()
	if result := n.Run(n.T.Context(), false); result.Status == report.NodeFailed || len(result.Warnings) > 0 {
		n.T.Fatalf("%s\n%v", Describe(result), result.Warnings)
	}
}
