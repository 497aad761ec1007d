package local

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/base/diag"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
)

// tryNewKeys makes a dry run ahead of an apply whose --set adds keys, so that a misspelt one changes nothing.
func tryNewKeys(ctx context.Context, job converge.Job, watch *setkeys.Watch) diag.List {
	if job.Mode.IsDry() || len(watch.Unread()) == 0 {
		return nil
	}
	job.Mode, job.Progress = engine.DryRun, nil
	return unreadKeys(watch, converge.Run(ctx, job).Node)
}

// unreadKeys returns the problem of a run with a --set key that nothing has or reads, or nil.
func unreadKeys(watch *setkeys.Watch, node report.Node) diag.List {
	findings := watch.Findings(node)
	if len(findings) == 0 {
		return nil
	}
	return diag.List{{Message: setkeys.Explain("nothing on this node", findings)}}
}
