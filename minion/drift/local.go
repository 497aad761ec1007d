package drift

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
	"kmaster/minion/converge"
)

const heldLocally = "kminion apply may have changed the node"

// ApplyLocally runs a job that no master has given. If the daemon keeps a desired state in the same data folder,
// and the job may have changed something, its repair is held.
func ApplyLocally(ctx context.Context, job converge.Job, run func(context.Context, converge.Job) report.Node) report.Node {
	if job.Mode.IsDry() {
		return run(ctx, job)
	}
	root, err := absolute(job.Root)
	if err != nil {
		return notRun(ctx, err)
	}
	s := shelf{job.DataDir, root}
	lock, err := s.lock(ctx)
	if err != nil {
		return notRun(ctx, err)
	}
	defer lock.Close()
	switch kept, err := s.open(); {
	case durable.IsNewer(err):
		return notRun(ctx, err)
	case kept.State == nil:
		return run(ctx, job)
	}
	before := s.hold()
	if err := s.setHold(heldLocally); err != nil {
		return notRun(ctx, err)
	}
	node := run(ctx, job)
	if node.MayHaveChanged() {
		return node
	}
	if err := s.setHold(before); err != nil {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "nothing was changed, but drift repair stays held: " + err.Error()})
	}
	return node
}
