package converge

import (
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
)

// joinEarlier puts the report from before a reboot in front of that of the run which has gone on from there.
func (o *Outcome) joinEarlier(earlier report.Node) {
	states := slices.Clone(earlier.States)
	if last := len(states) - 1; o.RebootFailure != "" && last >= 0 {
		states[last].Status, states[last].Comment = report.Failed, states[last].Comment+". Failed: "+o.RebootFailure
	}
	o.States = append(states, o.States...)
	o.Errors, o.Warnings = joinProblems(earlier.Errors, o.Errors), joinProblems(earlier.Warnings, o.Warnings)
	if o.Status == report.NodeOK || o.Status == report.NodeChanged {
		o.DeriveStatus()
	}
}

// joinProblems leaves out those that both compilations have found.
func joinProblems(earlier, later diag.List) diag.List {
	seen := make(map[string]bool, len(earlier))
	for _, problem := range earlier {
		seen[problem.Error()] = true
	}
	return slices.Concat(earlier, slices.DeleteFunc(later, func(problem diag.Problem) bool { return seen[problem.Error()] }))
}
