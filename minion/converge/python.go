package converge

import (
	"cmp"
	"context"

	"kmaster/internal/salt/render"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/modules"
	"kmaster/minion/python"
)

// NewRenderer returns the job's renderer, with the session that runs the tree's Python for it. That must be closed.
func (job Job) NewRenderer(ctx context.Context, machine *host.Host, functions render.Host) (*render.Renderer, *python.Session) {
	if job.catalog == nil {
		job.catalog = modules.Catalog()
	}
	session := python.New(ctx, python.Options{
		Interpreter: job.Python, Files: job.States, Host: machine, Functions: modules.Functions(), States: job.catalog,
		Timeout: cmp.Or(job.Timeout, engine.DefaultTimeout),
	})
	session.Renderer = render.New(job.States, render.Node{Grains: job.Grains, Pillar: job.Pillar, Host: functions, Python: session}, job.Cache)
	return session.Renderer, session
}
