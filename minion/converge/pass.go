package converge

import (
	"context"
	"errors"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/modules"
	"kmaster/minion/orphans"
	"kmaster/minion/savedplan"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
)

// runFiles is what a node keeps from one run to the next. As a host.Journal, it has both files reach the disk ahead of
// the changes that they announce.
type runFiles struct {
	*journal.Journal
	ledger *orphans.Ledger
}

func (f runFiles) Sync() error { return errors.Join(f.Journal.Sync(), f.ledger.Sync()) }

func (job Job) openRunFiles() (f runFiles, err error) {
	folder, err := job.folder()
	if err != nil {
		return f, err
	}
	if f.Journal, err = journal.Read(folder.Path(store.Journal)); err != nil {
		return f, err
	}
	f.ledger, err = orphans.Read(folder, job.Undoable)
	if err != nil || job.Mode.IsDry() {
		return f, err
	}
	return f, f.RemoveTemporaries()
}

// pass is one dry run or apply, under the run lock. The fingerprinter may be nil.
func pass(ctx context.Context, job Job, fingerprinter *savedplan.Fingerprinter) (outcome Outcome, err error) {
	dryRun := job.Mode.IsDry()
	files, err := job.openRunFiles()
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, files.ledger.Close()) }()
	var writeAhead host.Journal
	if !dryRun {
		writeAhead = files
	}
	machine, err := host.New(job.Root, writeAhead)
	if err != nil {
		return outcome, err
	}
	fixes := job.hotfixRun(files.Journal, machine)
	if err := fixes.Begin(); err != nil {
		return outcome, err
	}
	calls := modules.Functions()
	var renderer *render.Renderer
	job.Mine = job.watchedMine(func(answer value.Value) { renderer.Distrust(answer) })
	functions := hostfunc.NewNode(calls, machine, hostfunc.Run{States: job.States, Grains: job.Grains, Pillar: job.Pillar, DataDir: store.Dir(job.DataDir), DryRun: dryRun, Mine: job.Mine})
	recorder := &hostfunc.Recorder{Node: functions}
	renderer, session := job.NewRenderer(ctx, machine, recorder)
	defer session.Close()
	recorder.Renderer = renderer
	renderer.SetTest(dryRun)
	if job.Root != "" {
		renderer.SetStaged()
	}
	endRecord, err := job.recordUndo(machine, files.Journal, renderer)
	if err != nil {
		return outcome, err
	}
	defer func() { err = errors.Join(err, endRecord()) }()
	defer func() { outcome.Calls, outcome.Rendered = recorder.JSON(), renderer.RenderedSLS() }()

	warnings, err := job.addCustomGrains(ctx, session)
	defer func() { outcome.Warnings = slices.Concat(warnings, session.Warnings(), outcome.Warnings) }()
	if err != nil {
		return outcome, errors.Join(err, files.Close())
	}
	rendering := orphans.Rendering{Calls: recorder.JSON}
	machine.RecordReads(&rendering.Reads)
	chunks, err := job.compile(ctx, renderer)
	machine.RecordReads(nil)
	if err == nil && job.NeedsStates && len(chunks) == 0 {
		err = errNoStates
	}
	if err == nil && job.MayBegin != nil {
		err = job.MayBegin(ctx)
	}
	if err != nil {
		return outcome, errors.Join(markPrivate(machine, err), files.Close())
	}
	job.catalog = session.Catalog(chunks)
	fixes.Compiled(job.catalog, chunks)
	if job.LaterGrains != nil {
		carryOver(renderer.Node().Grains, job.Grains, job.LaterGrains)
	}
	laterGrains := job.WatchGrains()

	defer outcome.survivePanic()
	tracker := &orphans.Tracker{Ledger: files.ledger, Host: machine, Renderer: renderer, Private: job.privateFolder(), DryRun: dryRun, WholeTop: job.WholeTop}
	options := engine.Options{
		Mode: job.Mode, Only: job.Only, Functions: job.catalog, Calls: calls, Host: machine, Renderer: renderer, Journal: files.Journal,
		Authority: job.Authority, Events: job.Events, Self: job.Self, Python: session, DataDir: store.Dir(job.DataDir), WholeTop: job.WholeTop,
		Timeout: job.Timeout, Undoable: job.Undoable, Progress: job.Progress, Reboots: job.Reboots, JobHasNodes: job.JobHasNodes,
		Recorders: []engine.Recorder{fixes, tracker}, WantDependencies: tracker.Seek() || job.WantDependencies,
	}
	options.LoadGrains = func() (*value.Dict, error) { return job.reloadGrains(ctx, session) }
	options.BaseGrains, options.Mine = job.baseGrains, job.Publisher()
	if fixes.Outdated() { // the node has states that this run lacks
		options.Hotfixes, options.WholeTop = fixes, false
	}
	if fingerprinter != nil {
		options.Recorders, options.WantDependencies = append(options.Recorders, fingerprinter), true
	}
	outcome.Result = engine.Run(ctx, chunks, options)
	outcome.LaterGrains = laterGrains()
	tracker.Settle()
	err = tracker.ReportOrphans(ctx, &outcome.Result, rendering, job.Prune)
	if err == nil && (outcome.Status == report.NodeOK || outcome.Status == report.NodeChanged) {
		fixes.Succeeded()
	}
	return outcome, errors.Join(err, files.Close())
}

func (job Job) compile(ctx context.Context, renderer *render.Renderer) ([]*sls.Chunk, error) {
	if job.Compile != nil {
		return job.Compile(ctx, renderer)
	}
	return sls.Compile(ctx, renderer, job.SLS)
}

// survivePanic, if deferred, turns a panic into a failed state. That stands for the states whose results were lost, and
// so tells an undo and drift repair that the node may have changed. The journal is as after a crash.
func (o *Outcome) survivePanic() {
	cause := recover()
	if cause == nil {
		return
	}
	o.Chunks = nil
	o.Status, o.Errors = report.NodeFailed, append(o.Errors, diag.From(engine.Bug(cause))...)
	o.States = append(o.States, report.State{
		ID: "kminion", Function: "run.aborted", Name: "kminion", Status: report.Failed, Comment: "The run was cut short, so part of it may have been done",
	})
}
