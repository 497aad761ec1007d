package call

import (
	"context"
	"errors"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// change runs a function that changes the host as the one state of a run. Only a dry run reports that state.
func (c *Call) change(ctx context.Context, job converge.Job, changer hostfunc.Changer) (node report.Node, reboot *state.Reboot) {
	var answer value.Value
	chunk := &sls.Chunk{ID: c.Name, Name: c.Name, Module: "module", Function: "call", Args: value.NewDict()}
	job.Compile = func(context.Context, *render.Renderer) ([]*sls.Chunk, error) { return []*sls.Chunk{chunk}, nil }
	job.OwnStates = []state.Definition{hostfunc.AsState(&overridable{call: c, own: changer}, &answer)}
	run := converge.Run(ctx, job)
	if job.Mode.IsDry() || len(run.Errors) > 0 || len(run.States) != 1 {
		return run.Node, nil
	}
	if run.Stop != nil {
		run.Status, reboot = report.NodeChanged, run.Stop.Asked
	}
	switch ran := run.States[0]; ran.Status {
	case report.OK, report.Changed:
		node = answered(run.Status, answer, 0)
	default: // a state that is skipped too, since the call has done nothing
		node = failure(errors.New(ran.Comment))
	}
	node.Warnings = run.Warnings
	return node, reboot
}
