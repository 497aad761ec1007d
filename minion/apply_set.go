package minion

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/base/diag"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
)

// checkSetKeys fails a local apply for a --set key that nothing has or reads. Where a dry run shows that, nothing is changed.
func checkSetKeys(ctx context.Context, watch *setkeys.Watch, job converge.Job, apply func() report.Node) report.Node {
	if len(watch.Unread()) == 0 {
		return apply()
	}
	refusal := func(findings []string) diag.Problem {
		return diag.Problem{Message: setkeys.Explain("nothing on this node", findings)}
	}
	if !job.Mode.IsDry() {
		job.Mode, job.Progress = engine.DryRun, nil
		if findings := watch.Findings(converge.Run(ctx, job).Node); len(findings) > 0 {
			return report.Node{Status: report.NodeFailed, Errors: diag.List{refusal(findings)}}
		}
	}
	node := apply()
	if findings := watch.Findings(node); len(findings) > 0 {
		node.Status, node.Errors = report.NodeFailed, append(node.Errors, refusal(findings))
	}
	return node
}
