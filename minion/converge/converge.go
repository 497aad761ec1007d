// Package converge runs one apply on this node, from the tree's files to the result.
package converge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"kmaster/internal/diag"
	"kmaster/internal/durable"
	"kmaster/internal/mine"
	"kmaster/internal/render"
	"kmaster/internal/report"
	"kmaster/internal/sls"
	"kmaster/internal/tree"
	"kmaster/internal/value"
	"kmaster/minion/calls"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/journal"
	"kmaster/minion/ledger"
	"kmaster/minion/plan"
	"kmaster/minion/state"
	"kmaster/minion/states"
	"kmaster/minion/systemd"
)

// Job is one apply.
type Job struct {
	States   tree.Files
	SLS      []string
	WholeTop bool // SLS is all that the top file gives this node
	DryRun   bool
	Grains   *value.Dict
	Pillar   *value.Dict
	Root     string        // stage the node in this folder
	DataDir  string        // holds the run lock, the journal, the ledger, downloads and backups
	Timeout  time.Duration // for each state; 0 means engine.DefaultTimeout
	Cache    *render.Cache // may be nil
	Mine     mine.Source   // if nil, the node answers mine.get for itself alone
	Progress func(done, total int, running string)

	Undoable  string                 // record what the apply replaces under this job ID, for Undo
	Prune     bool                   // remove the orphans that have not been modified
	SavePlan  bool                   // fingerprint the changes of this dry run
	Plan      *plan.Plan             // refuse the job unless these are still its changes
	Focus     *engine.Focus          // nil runs all states
	Footprint func(engine.Footprint) // called for each state when the run ends; may be nil

	Authority state.Authority // nil without a master
	Self      *systemd.Self   // nil unless the daemon runs in a unit
}

// Run compiles and applies a job, once no other run holds the data folder. A tree that does not compile changes nothing.
func Run(ctx context.Context, job Job) report.Node {
	mask := mask{value.MaskOf(job.Pillar)}
	if progress := job.Progress; progress != nil {
		job.Progress = func(done, total int, running string) { progress(done, total, mask.Text(running)) }
	}
	var node report.Node
	warnings, err := job.finishUndo(ctx)
	if err == nil {
		node, err = run(ctx, job)
	}
	node.Warnings = append(node.Warnings, warnings...)
	if err != nil {
		node.Errors = append(node.Errors, diag.From(err)...)
		node.Status = report.NodeFailed
		if ctx.Err() != nil {
			node.Status = report.NodeInterrupted
		}
	}
	mask.node(&node)
	mask.orphans(node.Orphans)
	return node
}

// journalName keeps each staging root's debts apart from the live system's. A staged run would clear those unpaid.
func journalName(root string) (string, error) {
	if root == "" {
		return "journal", nil
	}
	root, err := filepath.Abs(root)
	return fmt.Sprintf("journal-%.8x", sha256.Sum256([]byte(root))), err
}

func run(ctx context.Context, job Job) (node report.Node, err error) {
	defer func() {
		// The job fails and the daemon lives. The journal is as after a crash, which the next run can take up.
		if cause := recover(); cause != nil {
			err = engine.Bug(cause)
		}
	}()
	if job.DataDir, err = filepath.Abs(job.DataDir); err == nil {
		err = os.MkdirAll(job.DataDir, 0o700)
	}
	if err != nil {
		return report.Node{}, err
	}
	lock, err := durable.Lock(ctx, filepath.Join(job.DataDir, "run.lock"))
	if err != nil {
		return report.Node{}, err
	}
	defer lock.Close()
	if job.Cache == nil {
		job.Cache = render.NewCache()
	}
	if job.SavePlan || job.Plan != nil {
		return runForPlan(ctx, job)
	}
	return pass(ctx, job, nil)
}

// pass is one dry run or apply, under the run lock. The witness may be nil.
func pass(ctx context.Context, job Job, witness *plan.Witness) (node report.Node, err error) {
	name, err := journalName(job.Root)
	if err != nil {
		return report.Node{}, err
	}
	record, err := journal.Read(filepath.Join(job.DataDir, name))
	if err != nil {
		return report.Node{}, err
	}
	created, err := ledger.Read(ledgerPath(job.DataDir, name), job.Undoable)
	if err != nil {
		return report.Node{}, err
	}
	defer func() { err = errors.Join(err, created.Close()) }()
	var writeAhead host.Journal
	if !job.DryRun {
		if err := record.Sweep(); err != nil {
			return report.Node{}, err
		}
		writeAhead = journalAndLedger{record, created}
	}
	machine, err := host.New(job.Root, writeAhead)
	if err != nil {
		return report.Node{}, err
	}
	functions := calls.New(machine, calls.Run{Grains: job.Grains, Pillar: job.Pillar, DataDir: job.DataDir, DryRun: job.DryRun, Mine: job.Mine})
	recorder := &calls.Recorder{Host: functions}
	renderer := render.New(job.States, render.Node{Grains: job.Grains, Pillar: job.Pillar, Host: recorder}, job.Cache)
	recorder.Renderer = renderer
	endRecord, err := job.recordUndo(machine, record, renderer)
	if err != nil {
		return report.Node{}, err
	}
	defer func() { err = errors.Join(err, endRecord()) }()
	defer func() { node.Calls = recorder.JSON() }()
	var rendering ledger.Rendering
	machine.Record(&rendering.Sight)
	chunks, err := sls.Compile(ctx, renderer, job.SLS)
	machine.Record(nil)
	if err != nil {
		return report.Node{}, err
	}
	options := engine.Options{
		Functions: states.Catalog(), Host: machine, Renderer: renderer, Journal: record, DataDir: job.DataDir, Self: job.Self,
		DryRun: job.DryRun, WholeTop: job.WholeTop, Timeout: job.Timeout, Progress: job.Progress, Authority: job.Authority,
		Focus: job.Focus, Footprint: job.Footprint,
	}
	keeper := &ledger.Run{Ledger: created, Host: machine, Renderer: renderer, Private: privateFolder(job), DryRun: job.DryRun, WholeTop: job.WholeTop}
	observe(&options, keeper, witness)
	node = engine.Run(ctx, chunks, options)
	keeper.Settle()
	rendering.Calls = recorder.JSON
	err = keeper.ReportOrphans(ctx, &node, rendering, job.Prune)
	return node, errors.Join(err, record.Close())
}
