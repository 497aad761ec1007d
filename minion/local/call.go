package local

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/minion/call"
	"kmaster/minion/converge"
	"kmaster/minion/drift"
	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
)

// Call makes a call in the setting of an apply, whose Tree may be nil. Only one that applies states holds drift repair.
func (a Apply) Call(ctx context.Context, function *call.Call) report.Node {
	job := converge.Job{Grains: a.Grains, GrainsFile: a.GrainsFile, Root: a.Root, DataDir: a.DataDir, Timeout: a.Timeout, Cache: render.NewCache()}
	job.Python = a.Python
	if a.DryRun {
		job.Mode = engine.DryRun
	}
	if a.Tree != nil {
		var err error
		if job.States = a.Tree.States; hasCustomGrains(a.Tree) {
			if job, err = job.WithCustomGrains(ctx); err != nil {
				return failure(err)
			}
		}
		if job.Pillar, err = (pillar.Keys{Locked: true}).Compile(ctx, a.Tree, a.Grains, a.Set, job.Cache); err != nil {
			return failure(err)
		}
	}
	if !function.ChangesByStates() || a.DryRun {
		return function.Run(ctx, job)
	}
	tracked, err := drift.BeforeLocalCall(ctx, a.DataDir, a.Root)
	if err != nil {
		return drift.NotRun(ctx, err)
	}
	job.Origin = hotfix.Origin{Local: true, Call: true}
	node := function.Run(ctx, job)
	if err := tracked.After(node); err != nil {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "nothing was changed, but drift repair stays held: " + err.Error()})
	}
	return node
}

// hasCustomGrains is false for a call with no tree, which keeps those of the last apply.
func hasCustomGrains(t *tree.Tree) bool {
	return t.States != nil && len(pymodule.ReadFolder(t.States, pymodule.Grains)) > 0
}
