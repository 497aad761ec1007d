package converge

import (
	"context"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/savedplan"
)

// runForPlan saves a plan, or holds a job to one. The caller's run lock spans the check and the apply.
func runForPlan(ctx context.Context, job Job) (report.Node, error) {
	key, err := savedplan.LoadKey(job.DataDir, job.Plan == nil)
	if err != nil {
		return report.Node{}, err
	}
	check := job
	check.DryRun, check.Footprint = true, nil
	node, err := fingerprinted(ctx, check, key)
	if err != nil || job.Plan == nil || len(node.Errors) > 0 {
		if !job.DryRun {
			node.States, node.Orphans = nil, nil // they would read as done
		}
		return node, err
	}
	if differences := job.Plan.Differences(shown(job, node)); len(differences) > 0 {
		if !job.DryRun {
			node = report.Node{}
		}
		refusal := diag.Problem{Message: "this node's changes are no longer those of the plan, so nothing was changed; save a new plan"}
		node.Status, node.Errors = report.NodeFailed, append(diag.List{refusal}, differences...)
		return node, nil
	}
	if job.DryRun {
		return node, nil
	}
	node, err = fingerprinted(ctx, job, key)
	node.Warnings = append(node.Warnings, job.Plan.Surprises(shown(job, node))...)
	return node, err
}

func fingerprinted(ctx context.Context, job Job, key savedplan.Key) (report.Node, error) {
	disk, err := host.New(job.Root, nil)
	if err != nil {
		return report.Node{}, err
	}
	witness := &savedplan.Fingerprinter{Key: key, Disk: disk.View(), Private: job.privateFolder(), DryRun: job.DryRun}
	node, err := pass(ctx, job, witness)
	witness.Stamp(&node)
	return node, err
}

// shown returns a result's states as a report, and so a plan, has them.
func shown(job Job, node report.Node) []report.State {
	masked := report.Node{States: slices.Clone(node.States)}
	mask{value.MaskOf(job.Pillar)}.node(&masked)
	return masked.States
}
