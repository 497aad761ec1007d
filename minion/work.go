package minion

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/store/filecache"
	pb "kmaster/proto/kmaster/v1"
)

func failed(ctx context.Context, err error) report.Node {
	if ctx.Err() != nil {
		return report.Node{Status: report.NodeInterrupted, Errors: diag.List{{Message: "the minion was stopped in mid-job"}}}
	}
	return report.Node{Status: report.NodeFailed, Errors: diag.From(err)}
}

func (w *worker) apply(ctx context.Context, job string, assignment *pb.Assignment, found *value.Dict, upkeep *pb.Upkeep) report.Node {
	pillar, err := wire.DecodeDict(assignment.Pillar)
	if err != nil {
		return failed(ctx, fmt.Errorf("pillar: %w", err))
	}
	files, err := filecache.Load(w.cache, assignment.States, func(hashes []string) error { return w.fetch(ctx, job, hashes) }, w.drift.Pinned)
	if err != nil {
		return failed(ctx, err)
	}
	nodefacts.Facts{
		ID: w.ID, Roles: assignment.Roles, Provider: assignment.Provider, Number: int(assignment.Number), Addresses: assignment.Addresses,
	}.Assign(found)
	rendered, undoable := renderedSLS{}, ""
	if assignment.Undoable {
		undoable = job
	}
	run := converge.Job{
		States: files, SLS: assignment.Sls, WholeTop: assignment.WholeTop, Mode: modeOf(assignment.DryRun),
		Grains: found, GrainsFile: w.GrainsFile, Pillar: pillar, Root: w.Root, DataDir: w.DataDir, Self: w.self(), Undoable: undoable,
		Prune: assignment.Prune, NeedsStates: assignment.NeedsStates, SavePlan: assignment.SavePlan, Plan: planOf(assignment),
		Timeout: assignment.StateTimeout.AsDuration(), Progress: w.agenda.progress, Mine: w.mine(job),
		Authority: &authority{w, job, pki.Entitlements{Entitlements: assignment.Entitlements}}, Origin: originOf(job, assignment),
	}
	if assignment.CertificatesOnly {
		run.WholeTop, run.Mode = false, engine.RenewCertificates
	}
	watch := setkeys.Start(pillar, assignment.NewSetKeys)
	outcome := w.drift.Apply(render.WithTrace(ctx, rendered), job, assignment, rendered, run)
	node := outcome.Node
	if !outcome.Renewal.IsZero() {
		upkeep.Renewal = timestamppb.New(outcome.Renewal)
	}
	node.UnreadSetKeys = watch.Findings(node)
	upkeep.OnFleetChange = rendered.among(files, assignment.OnFleetChange)
	// Run by themselves, they would pass the failure that has kept them from this node.
	if node.CutShort && len(upkeep.OnFleetChange) > 0 && !assignment.DryRun && !assignment.Automatic {
		upkeep.OnFleetChange = nil
		node.Warnings = append(node.Warnings, diag.Problem{Message: "failhard ended this run, so no fleet change applies this tree to the node until an apply runs to its end"})
	}
	if len(assignment.Sls) == 0 {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "the top file gives this node nothing"})
	}
	if err := files.Trim(); err != nil {
		w.Log.Warn("cannot trim the file cache", "error", err)
	}
	return node
}

func modeOf(dryRun bool) engine.Mode {
	if dryRun {
		return engine.DryRun
	}
	return engine.Apply
}
