package converge

import (
	"cmp"
	"context"
	"errors"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/calls"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/modules"
	"kmaster/minion/orphans"
	"kmaster/minion/savedplan"
	"kmaster/minion/store/journal"
	"kmaster/minion/system/grains"
)

// books is what a node keeps from one run to the next. As a host.Journal, it has both reach the disk ahead of the
// changes that they announce.
type books struct {
	*journal.Journal
	ledger *orphans.Ledger
}

func (b books) Sync() error { return errors.Join(b.Journal.Sync(), b.ledger.Sync()) }

func (job Job) openBooks() (b books, err error) {
	journalPath, journalErr := job.beside("journal")
	ledgerPath, ledgerErr := job.beside("ledger")
	if err := cmp.Or(journalErr, ledgerErr); err != nil {
		return b, err
	}
	if b.Journal, err = journal.Read(journalPath); err != nil {
		return b, err
	}
	if b.ledger, err = orphans.Read(ledgerPath, job.Undoable); err != nil || job.DryRun {
		return b, err
	}
	return b, b.Sweep()
}

// pass is one dry run or apply, under the run lock. The witness may be nil.
func pass(ctx context.Context, job Job, witness *savedplan.Fingerprinter) (node report.Node, err error) {
	kept, err := job.openBooks()
	if err != nil {
		return node, err
	}
	defer func() { err = errors.Join(err, kept.ledger.Close()) }()
	var writeAhead host.Journal
	if !job.DryRun {
		writeAhead = kept
	}
	machine, err := host.New(job.Root, writeAhead)
	if err != nil {
		return node, err
	}
	fixes := job.hotfixRun(kept.Journal, machine)
	if err := fixes.Begin(); err != nil {
		return node, err
	}
	functions := calls.New(machine, calls.Run{Grains: job.Grains, Pillar: job.Pillar, DataDir: job.DataDir, DryRun: job.DryRun, Mine: job.Mine})
	recorder := &calls.Recorder{Host: calls.Limited{Node: functions}}
	renderer := render.New(job.States, render.Node{Grains: job.Grains, Pillar: job.Pillar, Host: recorder}, job.Cache)
	recorder.Renderer = renderer
	renderer.SetTest(job.DryRun)
	endRecord, err := job.recordUndo(machine, kept.Journal, renderer)
	if err != nil {
		return node, err
	}
	defer func() { err = errors.Join(err, endRecord()) }()
	defer func() { node.Calls = recorder.JSON() }()
	rendering := orphans.Rendering{Calls: recorder.JSON}
	machine.Record(&rendering.Sight)
	chunks, err := sls.Compile(ctx, renderer, job.SLS)
	machine.Record(nil)
	if err == nil && job.NeedsStates && len(chunks) == 0 {
		err = ErrNoStates
	}
	if err != nil {
		return node, errors.Join(markPrivate(machine, err), kept.Close())
	}
	fixes.Compiled(chunks)

	defer job.surviveBug(&node)
	options := engine.Options{
		Functions: modules.Catalog(), Host: machine, Renderer: renderer, Journal: kept.Journal, DataDir: job.DataDir, Self: job.Self,
		DryRun: job.DryRun, WholeTop: job.WholeTop, Timeout: job.Timeout, Progress: job.Progress, Authority: job.Authority,
		Focus: job.Focus, Dependencies: job.Footprint, Undoable: job.Undoable, Proposed: fixes.Proposed,
		LoadGrains: func() (*value.Dict, error) { return grains.Load(value.Str(job.Grains.Get("id")), job.GrainsFile) },
	}
	if fixes.Outdated() { // the node has states that this run lacks
		options.Spare, options.WholeTop = job.sparing(fixes), false
	}
	keeper := &orphans.Run{Ledger: kept.ledger, Host: machine, Renderer: renderer, Private: job.privateFolder(), DryRun: job.DryRun, WholeTop: job.WholeTop}
	observe(&options, keeper, witness)
	node = engine.Run(ctx, chunks, options)
	keeper.Settle()
	err = keeper.ReportOrphans(ctx, &node, rendering, job.Prune)
	if err == nil && (node.Status == report.NodeOK || node.Status == report.NodeChanged) {
		fixes.Succeeded()
	}
	return node, errors.Join(err, kept.Close())
}

// surviveBug, if deferred, turns a panic into a failed state. That stands for the states whose results were lost, and
// so tells an undo and drift repair that the node may have changed. The journal is as after a crash.
func (job Job) surviveBug(node *report.Node) {
	cause := recover()
	if cause == nil {
		return
	}
	if job.Focus != nil {
		job.Focus.Reported = nil
	}
	node.Status, node.Errors = report.NodeFailed, append(node.Errors, diag.From(engine.Bug(cause))...)
	node.States = append(node.States, report.State{
		ID: "kminion", Function: "run.aborted", Name: "kminion", Status: report.Failed, Comment: "The run was cut short, so part of it may have been done",
	})
}

// observe has the engine tell the ledger, and any witness, what each state does.
func observe(options *engine.Options, keeper *orphans.Run, witness *savedplan.Fingerprinter) {
	options.Proposed, options.Dependencies = both(options.Proposed, keeper.Proposed), both(options.Dependencies, keeper.Seek())
	if witness != nil {
		options.Proposed, options.Dependencies = both(options.Proposed, witness.Proposed), both(options.Dependencies, witness.Footprint)
	}
}

// both calls two functions, of which either may be nil.
func both[T any](first, second func(T)) func(T) {
	switch {
	case first == nil:
		return second
	case second == nil:
		return first
	}
	return func(event T) { first(event); second(event) }
}
