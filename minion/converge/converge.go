// Package converge runs one apply on this node, from the tree's files to the result.
package converge

import (
	"context"
	"path/filepath"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
	"kmaster/minion/savedplan"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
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

	Undoable    string                    // record what the apply replaces under this job ID, for Undo
	Prune       bool                      // remove the orphans that have not been modified
	NeedsStates bool                      // fail if the SLS files come to no state
	SavePlan    bool                      // fingerprint the changes of this dry run
	Plan        *savedplan.Plan           // refuse the job unless these are still its changes
	Focus       *engine.Focus             // nil runs all states
	Footprint   func(engine.Dependencies) // called for each state when the run ends; may be nil

	GrainsFile string // overrides the grains that reload_grains collects; may be ""

	Origin hotfix.Origin      // who has asked for the apply
	Spared func(apply string) // called when a state is left as a later apply set it; may be nil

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
	return node
}

func run(ctx context.Context, job Job) (node report.Node, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the job fails and the daemon lives
			err = engine.Bug(cause)
		}
	}()
	if job.DataDir, err = filepath.Abs(job.DataDir); err == nil {
		err = durable.MkdirAll(job.DataDir, 0o700)
	}
	if err != nil {
		return report.Node{}, err
	}
	lock, err := job.lock(ctx)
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
