// Package engine runs compiled states against a host. It owns everything that is not particular to one state
// function: order, requisites, guards, retries, time limits and pending reactions.
// A dry run and an apply take the same path through it; only the host treats their steps differently.
package engine

import (
	"context"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
	"kmaster/minion/system/systemd"
	pb "kmaster/proto/kmaster/v1"
)

// DefaultTimeout bounds a state that sets no timeout of its own.
const DefaultTimeout = time.Hour

// Options is the setting of one run.
type Options struct {
	Mode Mode
	Only func(*sls.Chunk) bool // selects the states of CheckDrift and RepairDrift

	Functions  state.Catalog
	Calls      funcs.Registry // describes the execution functions that guards and slots call through the Renderer
	Host       *host.Host
	Renderer   *render.Renderer
	Python     Python                      // nil in a Preview
	Journal    *journal.Journal            // nil only in a Preview
	Authority  state.Authority             // nil without a master
	Events     state.EventSender           // nil without a master
	Self       *systemd.Self               // nil unless the daemon runs in a unit
	Hotfixes   Hotfixes                    // nil unless the node has a later apply that this run must leave in place
	LoadGrains func() (*value.Dict, error) // collects the grains again, for reload_grains; nil in a Preview
	BaseGrains func() (*value.Dict, error) // as in state.Env
	Mine       state.Mine                  // likewise
	DataDir    store.Dir
	WholeTop   bool          // the states are all that the node has, so a pending reaction that none of them takes is dropped
	Timeout    time.Duration // for each state; 0 means DefaultTimeout
	Undoable   string        // the ID under which the run can be undone, if it can
	Reboots    Reboots

	JobHasNodes func(ctx context.Context, ids []string) (bool, error) // nil without a master

	Recorders        []Recorder
	WantDependencies bool                                  // fill in Result.Dependencies, which takes time
	Progress         func(done, total int, running string) // may be nil
	Trace            func(Trace)                           // in a Preview, called as each state ends
}

// Result is all that a run has found out.
type Result struct {
	report.Node
	Chunks       []*sls.Chunk   // in a partial mode, the chunk behind each state of the report
	Dependencies []Dependencies // of each state that the mode selects, if Options.WantDependencies is set
	Renewal      time.Time      // when the first of the run's certificates falls due; zero if it has none
	Transient    bool           // its states are only a task; see state.Catalog.AreTransient
	Keys         *pb.HeldKeys   // the CAs and shared keys that its states use; nil without a master
	KeptHotfix   string         // a later apply that some state has left in place, or ""

	Stop          *Stop  // set if the run is to go on after a reboot; its status is then interrupted
	Resumed       bool   // it has gone on after a reboot, and Dependencies lack what the earlier states have read
	RebootFailure string // after a reboot: why the state that asked for it has failed, or ""
}

// run is the progress of one call to Run.
type run struct {
	Options
	deferral
	resumption
	tasks     []*task
	listeners []*task
	finished  []*task // in the order they ran; a task's position is its number for the host
	waiting   []*task // each for the next, which is one of its requisites
	warnings  diag.List
	errors    diag.List

	secrets    secretFiles
	excluded   map[*task]bool   // those that a partial mode leaves out
	skippedFor map[*task]string // those that were skipped to leave the named apply in place
	keptHotfix string           // the last of those applies
	backlog    backlog
	renewal    renewal
	reads      map[*task]*host.Reads
	clock      clock
	uncertain  map[subject]bool // what an unknown state may or may not have changed
	acted      bool             // the running state has changed the running system
	stopped    bool             // by failhard
	stop       *Stop            // for a reboot
}

// Run runs the states that the mode selects.
func Run(ctx context.Context, chunks []*sls.Chunk, options Options) Result {
	r := &run{Options: options, uncertain: map[subject]bool{}, excluded: map[*task]bool{}, skippedFor: map[*task]string{}}
	r.renewal = renewal{issued: map[string]bool{}, behind: map[*selection]checkScope{}}
	if r.Timeout == 0 {
		r.Timeout = DefaultTimeout
	}
	if r.Mode != Apply {
		r.Reboots.Shutdown = nil // only an apply is gone on with
	}
	defer r.clock.release()
	r.history = r.Renderer.History()
	r.began = append(r.began, r.history.Now())
	references := r.link(chunks)
	r.loadPending()
	r.loadBacklog(references)
	r.noteBootOfPending()
	r.postponeOtherReactions()
	r.clock.drive(func() {
		r.resume(ctx)
		for r.pass(ctx) {
		}
	})
	result := Result{Dependencies: r.dependencies(), Renewal: r.renewal.due, KeptHotfix: r.keptHotfix, Transient: !r.WholeTop && r.Functions.AreTransient(chunks)}
	result.Keys = r.heldKeys()
	result.Stop, result.Resumed, result.RebootFailure = r.stop, r.Reboots.Resume != nil, r.rebootFailure
	if r.stop != nil {
		r.stop.Finished = r.allFinished()
	}
	result.Chunks = r.dropExcluded()
	r.warnOfHotfixes()
	r.refuseForPrecondition()
	r.hideSecrets()
	result.Node = r.report(ctx)
	return result
}

func (r *run) report(ctx context.Context) report.Node {
	node := report.Node{Errors: r.errors, Warnings: r.warnings, States: make([]report.State, len(r.finished))}
	for i, t := range r.finished {
		node.States[i] = t.report()
	}
	node.DeriveStatus()
	if r.stop != nil {
		node.Status = report.NodeInterrupted
		return node
	}
	if r.failedEarlier() {
		node.Status = report.NodeFailed
	}
	node.CutShort = r.stopped && r.unfinished()
	if ctx.Err() != nil && (r.unfinished() || node.Status == report.NodeFailed) {
		node.Status = report.NodeInterrupted
		node.Errors = append(node.Errors, diag.Problem{Message: "the run was interrupted: " + context.Cause(ctx).Error()})
	}
	return node
}

// pass runs every task that has no result. It reports whether results were taken back, so that another is needed.
func (r *run) pass(ctx context.Context) bool {
	generation := r.generation
	for _, last := range []bool{false, true} {
		if last && r.proceeds(ctx, generation) {
			r.stopBeforeChecks()
		}
		for _, t := range r.tasks {
			if t.runsLast() == last {
				r.visit(ctx, t, generation)
			}
		}
	}
	for _, listener := range r.listeners {
		if r.proceeds(ctx, generation) && listener.result == nil {
			r.listen(ctx, listener)
		}
	}
	r.flushAtEnd()
	return r.generation != generation
}

func (r *run) unfinished() bool {
	for _, t := range r.tasks {
		if t.result == nil {
			return true
		}
	}
	for _, listener := range r.listeners {
		if listener.result == nil && r.listenTrigger(listener).level != no {
			return true
		}
	}
	return false
}

// finish records a task's result.
func (r *run) finish(t *task, result result) {
	t.result = &result
	if !result.succeeded() {
		t.reboot = nil
	}
	r.finished = append(r.finished, t)
	r.checkpoint(t)
	if r.Trace != nil && t.listenerOf == nil {
		r.Trace(r.trace(t))
	}
	if !result.changed {
		r.withdraw(t)
	}
	r.stopped = r.stopped || (!result.succeeded() && t.options.FailHard && r.Mode != Preview && r.Mode != CheckDrift)
	r.reconcile(t)
	r.stopForReboot(t)
}
