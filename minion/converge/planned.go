package converge

import (
	"context"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/savedplan"
	"kmaster/minion/store"
)

// runForPlan saves a plan, or holds a job to one. The caller's run lock spans the check and the apply.
func runForPlan(ctx context.Context, job Job) (Outcome, error) {
	key, err := savedplan.LoadKey(store.Dir(job.DataDir), job.Plan == nil)
	if err != nil {
		return Outcome{}, err
	}
	if job.Reboots.Resume != nil { // the plan was checked before the first change
		return applyPlan(ctx, job, key)
	}
	dryRun, check := job.Mode.IsDry(), job
	check.Mode = engine.DryRun
	outcome, err := fingerprinted(ctx, check, key)
	if err != nil || job.Plan == nil || len(outcome.Errors) > 0 {
		if !dryRun {
			outcome.States, outcome.Orphans = nil, nil // they would read as done
		}
		return outcome, err
	}
	if differences := job.Plan.Differences(job.catalog, shown(job, outcome.Node)); len(differences) > 0 {
		if !dryRun {
			outcome.Node = report.Node{}
		}
		refusal := diag.Problem{Message: "this node's changes are no longer those of the plan, so nothing was changed; save a new plan"}
		outcome.Status, outcome.Errors = report.NodeFailed, append(diag.List{refusal}, differences...)
		return outcome, nil
	}
	if dryRun {
		return outcome, nil
	}
	return applyPlan(ctx, job, key)
}

func applyPlan(ctx context.Context, job Job, key savedplan.Key) (Outcome, error) {
	outcome, err := fingerprinted(ctx, job, key)
	outcome.Warnings = append(outcome.Warnings, job.Plan.Surprises(job.catalog, shown(job, outcome.Node))...)
	return outcome, err
}

func fingerprinted(ctx context.Context, job Job, key savedplan.Key) (Outcome, error) {
	disk, err := host.New(job.Root, nil)
	if err != nil {
		return Outcome{}, err
	}
	fingerprinter := &savedplan.Fingerprinter{Key: key, Disk: disk.View(), Private: job.privateFolder(), DryRun: job.Mode.IsDry()}
	outcome, err := pass(ctx, job, fingerprinter)
	fingerprinter.Stamp(&outcome.Result)
	return outcome, err
}

// shown returns a result's states as a report, and so a plan, has them.
func shown(job Job, node report.Node) []report.State {
	masked := report.Node{States: slices.Clone(node.States)}
	engine.MaskOf(job.Pillar).Report(&masked)
	return masked.States
}
