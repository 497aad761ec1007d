package drift

import (
	"context"

	"kmaster/internal/diag"
	"kmaster/internal/durable"
	"kmaster/internal/report"
	"kmaster/minion/converge"
)

const heldLocally = "kminion apply may have changed the node"

// ApplyLocally runs a job that no master has given. If the daemon keeps a desired state in the same data folder,
// and the job may have changed something, its repair is held.
func ApplyLocally(ctx context.Context, job converge.Job, run func(context.Context, converge.Job) report.Node) report.Node {
	root, err := absolute(job.Root)
	if err != nil {
		return notRun(err)
	}
	s := shelf{job.DataDir, root}
	switch kept, err := s.open(); {
	case job.DryRun:
		return run(ctx, job)
	case durable.IsNewer(err):
		return notRun(err)
	case kept.State == nil:
		return run(ctx, job)
	}
	before := s.hold()
	if err := s.setHold(heldLocally); err != nil {
		return notRun(err)
	}
	node := run(ctx, job)
	// A job that had the run lock first may have set or lifted the hold since.
	if changed, held := node.MayHaveChanged(), s.hold() == heldLocally; changed && !held {
		err = s.setHold(heldLocally)
	} else if !changed && held {
		err = s.setHold(before)
	}
	if err != nil {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "cannot record whether drift repair is held: " + err.Error()})
	}
	return node
}
