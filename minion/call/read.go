package call

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/kit/shell"
	"kmaster/minion/modules"
	"kmaster/minion/store"
)

// These are how long a function has to end after its context has. A command has to be stopped.
const gracePeriod, commandGracePeriod = time.Second, 15 * time.Second

// read calls a function that proposes no steps. One that hangs, as on a dead mount, is left behind.
func (c *Call) read(ctx context.Context, job converge.Job) report.Node {
	if c.Effect == funcs.RunsCommand && job.Mode.IsDry() {
		return report.Node{Status: report.NodeChanged, Warnings: diag.List{{Message: "a dry run cannot tell what the command would do"}}}
	}
	ended := make(chan report.Node, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil { // the call fails and the daemon lives
				ended <- failure(engine.Bug(cause))
			}
		}()
		ended <- c.answer(ctx, job)
	}()
	select {
	case node := <-ended:
		return node
	case <-ctx.Done():
	}
	grace := gracePeriod
	if c.Effect == funcs.RunsCommand {
		grace = commandGracePeriod
	}
	select {
	case node := <-ended:
		return node
	case <-time.After(grace):
		return failure(context.Cause(ctx))
	}
}

func (c *Call) answer(ctx context.Context, job converge.Job) report.Node {
	machine, err := host.New(job.Root, nil)
	if err == nil && job.MayBegin != nil {
		err = job.MayBegin(ctx)
	}
	if err != nil {
		return failure(err)
	}
	watched, exitCode := shell.WatchExit(ctx)
	answer, err := c.evaluate(watched, job, machine)
	switch {
	case ctx.Err() != nil:
		return failure(context.Cause(ctx))
	case errors.Is(err, host.ErrStaged):
		return failure(errStaged)
	case err != nil:
		return failure(err)
	case c.Effect == funcs.RunsCommand:
		return answered(report.NodeChanged, answer, *exitCode)
	}
	return answered(report.NodeOK, answer, *exitCode)
}

// evaluate calls a function as a template would. If that reads a secret, all that may be made from one is masked.
func (c *Call) evaluate(ctx context.Context, job converge.Job, machine *host.Host) (value.Value, error) {
	if own, ok := c.bound.(describer); ok {
		return own.describe(), nil
	}
	run := hostfunc.Run{States: job.States, Grains: job.Grains, Pillar: job.Pillar, DataDir: store.Dir(job.DataDir), Mine: job.MineSource()}
	isOverridden := pymodule.ReadFolder(job.States, pymodule.Functions).Has(c.Name)
	if reader, ok := c.bound.(hostfunc.Reader); ok && c.Effect != funcs.Pure && !c.UsesTree() && !isOverridden { // it can read no secret, and needs no renderer
		answer, err := reader.Read(ctx, &hostfunc.Env{Run: run, Host: machine, Memory: map[any]any{}})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
		return answer, nil
	}
	renderer, session := job.NewRenderer(ctx, machine, hostfunc.NewNode(modules.Functions(), machine, run))
	defer session.Close()
	keywords := c.withDefaults()
	if isOverridden {
		keywords = c.Keywords
	}
	answer, err := renderer.Call(ctx, render.Call{Function: c.Name, Args: c.Args, Kwargs: keywords})
	switch {
	case renderer.SecretReads() == 0:
		return answer, err
	case err != nil:
		return nil, renderer.ScrubProblems(err)
	}
	return renderer.ScrubValue(answer), nil
}
