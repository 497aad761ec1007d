package minion

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/setkeys"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/minion/converge"
	"kmaster/minion/drift"
	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
	"kmaster/minion/savedplan"
	"kmaster/minion/store/filecache"
	"kmaster/minion/store/jobs"
	pb "kmaster/proto/kmaster/v1"
)

// apply performs an apply or a dry run.
func (w *worker) apply(ctx context.Context, job string, assignment *pb.Assignment, found nodeGrains) *jobs.Record {
	record := jobs.New(job)
	if assignment.Undoable && !assignment.DryRun {
		record.Undoable, record.ConfirmWithin = true, assignment.ConfirmWithin.AsDuration()
	}
	if !w.begin(ctx, record) {
		return record
	}
	if !assignment.DryRun {
		if err := w.dropEarlierUndo(record); err != nil {
			record.Undoable = false
			w.end(record, unrecordable(err), false)
			return record
		}
	}
	w.continueApply(ctx, record, assignment, found, resumption{})
	return record
}

// continueApply runs an apply to its end, or to its next reboot.
func (w *worker) continueApply(ctx context.Context, record *jobs.Record, assignment *pb.Assignment, found nodeGrains, earlier resumption) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	master := &masterClient{worker: w, job: record.Job, confirmWithin: record.ConfirmWithin, stopRun: stop}
	reboots := w.rebootsOf(record, assignment.Automatic)
	reboots.Resume = earlier.checkpoint

	ran := w.runApply(ctx, master, assignment, found, reboots, earlier)
	ran.upkeep.HasPillar = wire.DictLen(assignment.Pillar) > 0
	result := wire.EncodeResult(ran.node)
	result.Upkeep = ran.upkeep
	if ran.reboot != nil {
		record.Result = result
		w.beginReboot(record, *ran.reboot)
		return
	}
	w.Log.Info("job ended", "job", record.Job, "status", ran.node.Status)
	w.end(record, result, errors.Is(context.Cause(ctx), errCutOff))
}

// applied is what a run leaves.
type applied struct {
	node   report.Node
	upkeep *pb.Upkeep   // what the master needs to know for its automatic jobs
	reboot *jobs.Reboot // after which the run goes on, or nil
}

func (w *worker) runApply(
	ctx context.Context, master *masterClient, assignment *pb.Assignment, found nodeGrains, reboots engine.Reboots, earlier resumption,
) applied {
	notRun := func(node report.Node) applied {
		node.States, node.Errors, node.Warnings = earlier.report.States, slices.Concat(earlier.report.Errors, node.Errors), earlier.report.Warnings
		return applied{node: node, upkeep: &pb.Upkeep{Renewal: earlier.renewal}}
	}
	job, files, err := w.prepareApply(ctx, master, assignment, found)
	if err != nil {
		return notRun(failed(ctx, err))
	}
	defer func() {
		if err := files.Trim(); err != nil {
			w.Log.Warn("cannot trim the file cache", "error", err)
		}
	}()
	newKeys := setkeys.Start(job.Pillar, assignment.NewSetKeys)

	tracked, err := w.drift.BeforeApply(ctx, master.job, assignment, job.Grains)
	if err != nil {
		return notRun(drift.NotRun(ctx, err))
	}
	job.Mine, job.WantDependencies = master.mine(tracked), tracked.WantsDependencies()
	job.Reboots, job.Earlier, job.MayBegin = reboots, earlier.report, w.claimed.confirm
	tracked.RestoreMineAnswers(earlier.mine)
	job.MineStore = master.mineStore()
	outcome := w.runRefreshing(ctx, job, assignment)
	node := outcome.Node
	if err := tracked.After(outcome); err != nil {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "cannot record the desired state: " + err.Error()})
	}

	node.UnreadSetKeys = newKeys.Findings(node)
	automatic := &pb.Upkeep{OnFleetChange: onlyRendered(assignment.OnFleetChange, files, outcome.Rendered), Renewal: earlier.renewal, Transient: outcome.Transient}
	automatic.Keys = outcome.Keys
	if !outcome.Renewal.IsZero() && (earlier.renewal == nil || outcome.Renewal.Before(earlier.renewal.AsTime())) {
		automatic.Renewal = timestamppb.New(outcome.Renewal)
	}
	// Run by themselves, they would pass the failure that has kept them from this node.
	if node.CutShort && len(automatic.OnFleetChange) > 0 && !assignment.DryRun && !assignment.Automatic {
		automatic.OnFleetChange = nil
		node.Warnings = append(node.Warnings, diag.Problem{Message: "failhard ended this run, so no fleet change applies this tree to the node until an apply runs to its end"})
	}
	if len(assignment.Sls) == 0 {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "the top file gives this node nothing"})
	}
	ran := applied{node: node, upkeep: automatic}
	if outcome.Stop != nil {
		ran.reboot = new(w.rebootFor(outcome.Stop.Asked))
		ran.reboot.Checkpoint = encodeCheckpoint(outcome.Stop, newKeys.Unread())
		ran.reboot.Checkpoint.Mine = tracked.MineAnswers()
		automatic.OnFleetChange = nil // as after failhard, should the run never go on
	}
	return ran
}

// prepareApply makes a converge.Job of an assignment, and fetches the files that every run needs.
func (w *worker) prepareApply(ctx context.Context, master *masterClient, assignment *pb.Assignment, found nodeGrains) (converge.Job, *filecache.Revision, error) {
	if found.err != nil {
		return converge.Job{}, nil, found.err
	}
	pillar, err := wire.DecodeDict(assignment.Pillar)
	if err != nil {
		return converge.Job{}, nil, fmt.Errorf("pillar: %w", err)
	}
	files, err := filecache.Load(w.cache, assignment.States, func(hashes []string) error { return master.fetch(ctx, hashes) }, w.drift.Pinned)
	if err != nil {
		return converge.Job{}, nil, err
	}
	nodefacts.Facts{
		ID: w.ID, Roles: assignment.Roles, Provider: assignment.Provider, Number: int(assignment.Number), Addresses: assignment.Addresses,
	}.Assign(found.values)
	job := converge.Job{
		States: files, SLS: assignment.Sls, WholeTop: assignment.WholeTop, Grains: found.values, GrainsFile: w.GrainsFile, Pillar: pillar,
		Python: w.Python, Root: w.Root, DataDir: w.DataDir, Self: w.ownUnit(), Timeout: assignment.StateTimeout.AsDuration(), Progress: w.queue.progress,
		Origin: originOf(master.job, assignment), Prune: assignment.Prune, NeedsStates: assignment.NeedsStates, SavePlan: assignment.SavePlan,
		Authority: &authority{master, pki.Entitlements{Entitlements: assignment.Entitlements}}, Events: master.events(), JobHasNodes: master.jobHasNodes,
	}
	switch {
	case assignment.DryRun:
		job.Mode = engine.DryRun
	case assignment.Rotation:
		job.Mode, job.WholeTop = engine.RotateKeys, false
	case assignment.CertificatesOnly:
		job.Mode, job.WholeTop = engine.RenewCertificates, false
	}
	if assignment.Undoable {
		job.Undoable = master.job
	}
	if assignment.Plan != nil { // one that is unreadable allows no change
		job.Plan = &savedplan.Plan{States: wire.DecodeResult(assignment.Plan).States}
	}
	return job, files, nil
}

// originOf places a job among the node's hotfixes.
func originOf(job string, assignment *pb.Assignment) hotfix.Origin {
	origin := hotfix.Origin{
		Job: job, Sequence: assignment.Sequence, Revision: assignment.Revision, Automatic: assignment.Automatic, Newest: assignment.Hotfix,
	}
	if assignment.Automatic || !assignment.WholeTop {
		pillar, _ := proto.MarshalOptions{Deterministic: true}.Marshal(assignment.Pillar) // it came as a message
		origin.Inputs = fmt.Sprintf("%.12x", sha256.Sum256(append(pillar, assignment.Revision...)))
	}
	return origin
}

// onlyRendered keeps the SLS whose files a run has rendered. Its states would not show one that has none for now, such
// as the routes of a node that is still alone.
func onlyRendered(names []string, files tree.Files, rendered []string) []string {
	if len(names) == 0 {
		return nil
	}
	finder := render.New(files, render.Node{}, nil)
	return slices.DeleteFunc(names, func(name string) bool {
		file, err := finder.FindSLS(name)
		return err != nil || !slices.Contains(rendered, file.Origin)
	})
}
