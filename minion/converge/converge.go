// Package converge runs one apply on this node, from the tree's files to the result.
package converge

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/hotfix"
	"kmaster/minion/modules"
	"kmaster/minion/publish"
	"kmaster/minion/savedplan"
	"kmaster/minion/state"
	"kmaster/minion/store"
	"kmaster/minion/system/boot"
	"kmaster/minion/system/systemd"
)

// errNoStates fails a job with NeedsStates before it can prune anything or become the desired state.
var errNoStates = errors.New("nothing was run, because the SLS files give this node no state: check their conditions, or pass --allow-no-states")

// Job is one apply.
type Job struct {
	Mode     engine.Mode
	Only     func(*sls.Chunk) bool // selects the states of a check or a repair of drift
	States   tree.Files
	SLS      []string
	WholeTop bool // SLS is all that the top file gives this node
	Grains   *value.Dict
	Pillar   *value.Dict
	Root     string        // stage the node in this folder
	DataDir  string        // holds the run lock, the journal, the ledger, downloads and backups
	Timeout  time.Duration // for each state; 0 means engine.DefaultTimeout
	Cache    *render.Cache // may be nil
	Mine     mine.Source   // if nil, the node answers mine.get for itself alone
	Progress func(done, total int, running string)

	// MayBegin, if set, is asked just before the first state or the function. If it fails, nothing is run.
	MayBegin func(context.Context) error
	// Compile, if set, gives the states in place of the SLS files.
	Compile func(context.Context, *render.Renderer) ([]*sls.Chunk, error)
	// OwnStates are state functions that only this run has.
	OwnStates []state.Definition

	Origin           hotfix.Origin   // who has asked for the apply
	Undoable         string          // record what the apply replaces under this job ID, for Undo
	Prune            bool            // remove the orphans that have not been modified
	NeedsStates      bool            // fail if the SLS files come to no state
	SavePlan         bool            // fingerprint the changes of this dry run
	Plan             *savedplan.Plan // refuse the job unless these are still its changes
	WantDependencies bool            // the caller reads Outcome.Dependencies

	Python     string            // the interpreter of the tree's Python; "" runs none
	GrainsFile string            // overrides the grains that reload_grains collects; may be ""
	Authority  state.Authority   // nil without a master
	Events     state.EventSender // nil without a master
	Self       *systemd.Self     // nil unless the daemon runs in a unit

	JobHasNodes func(ctx context.Context, ids []string) (bool, error) // nil without a master

	// LaterGrains, in a run that repeats a part of an apply, is that apply's Outcome.LaterGrains.
	LaterGrains *value.Dict

	// MineStore keeps what the node publishes. If it is nil, the data folder does.
	MineStore publish.Store
	// MinePillar is publish.Publisher.LatestPillar, and may be nil.
	MinePillar func(context.Context) (*value.Dict, error)

	Reboots engine.Reboots
	Earlier report.Node // with Reboots.Resume: the report from before the reboot

	catalog state.Catalog // the state functions of this run
	custom  *customGrains // nil until they have been collected
}

// Outcome is all that leaves a run. Only its report has the secrets masked.
type Outcome struct {
	engine.Result
	LaterGrains  *value.Dict      // the grains with what the run has written; nil if that is nothing
	Rendered     []string         // the origins of the SLS files that were rendered, sorted; some may have given no state
	Entitlements pki.Entitlements // those of the job, with the CAs and keys that the run has had made
}

// Run compiles and applies a job, once no other run holds the data folder. A tree that does not compile changes nothing.
func Run(ctx context.Context, job Job) Outcome {
	mask := engine.MaskOf(job.Pillar)
	if progress := job.Progress; progress != nil {
		job.Progress = func(done, total int, running string) { progress(done, total, mask.Text(running)) }
	}
	var outcome Outcome
	warnings, err := job.finishUndo(ctx)
	if err == nil {
		outcome, err = runLocked(ctx, job)
	}
	outcome.Warnings = append(outcome.Warnings, warnings...)
	if err != nil {
		outcome.Errors = append(outcome.Errors, diag.From(err)...)
		outcome.Status, outcome.Stop = report.NodeFailed, nil // the node's records may lack what the run has done
		if ctx.Err() != nil {
			outcome.Status = report.NodeInterrupted
		}
	}
	if job.Authority != nil {
		outcome.Entitlements = job.Authority.Entitlements()
	}
	mask.Report(&outcome.Node)
	if job.Reboots.Resume != nil {
		outcome.RebootFailure = mask.Text(outcome.RebootFailure)
		outcome.joinEarlier(job.Earlier)
	}
	return outcome
}

func runLocked(ctx context.Context, job Job) (_ Outcome, err error) {
	defer func() {
		if cause := recover(); cause != nil { // the job fails and the daemon lives
			err = engine.Bug(cause)
		}
	}()
	job.DataDir, err = filepath.Abs(job.DataDir)
	if err != nil {
		return Outcome{}, err
	}
	lock, err := store.Dir(job.DataDir).Lock(ctx, store.RunLock)
	if err != nil {
		return Outcome{}, err
	}
	defer lock.Close()
	if job.Cache == nil {
		job.Cache = render.NewCache()
	}
	if job.Reboots.BootID == nil {
		job.Reboots.BootID = boot.Local{}.ID
	}
	job.catalog = modules.Catalog()
	for i := range job.OwnStates {
		job.catalog[job.OwnStates[i].Name] = &job.OwnStates[i]
	}
	if job.SavePlan || job.Plan != nil {
		return runForPlan(ctx, job)
	}
	return pass(ctx, job, nil)
}
