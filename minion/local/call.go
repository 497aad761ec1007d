package local

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/render"
	"kmaster/minion/call"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
)

// Call makes a call in the setting of an apply, whose Tree may be nil. Like a master's call, it leaves drift repair as it is.
func (a Apply) Call(ctx context.Context, function *call.Call) report.Node {
	job := converge.Job{Grains: a.Grains, GrainsFile: a.GrainsFile, Root: a.Root, DataDir: a.DataDir, Timeout: a.Timeout, Cache: render.NewCache()}
	if a.DryRun {
		job.Mode = engine.DryRun
	}
	if a.Tree != nil {
		var err error
		if job.Pillar, err = (pillar.Keys{Locked: true}).Compile(ctx, a.Tree, a.Grains, a.Set, job.Cache); err != nil {
			return failure(err)
		}
		job.States = a.Tree.States
	}
	return function.Run(ctx, job)
}
