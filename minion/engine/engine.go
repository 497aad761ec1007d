// Package engine runs compiled states against a host. It owns everything that is not particular to one state
// function: order, requisites, guards, retries, time limits and owed reactions.
// A dry run and an apply take the same path through it; only the host treats their steps differently.
package engine

import (
	"context"
	"errors"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store/journal"
	"kmaster/minion/system/systemd"
)

// DefaultTimeout bounds a state that sets no timeout of its own.
const DefaultTimeout = time.Hour

// Options is the setting of one run.
type Options struct {
	Functions    map[string]*state.Definition
	Host         *host.Host
	Renderer     *render.Renderer
	Journal      *journal.Journal // nil only if Offline
	Authority    state.Authority  // nil without a master
	Self         *systemd.Self    // nil unless the daemon runs in a unit
	DataDir      string
	DryRun       bool
	WholeTop     bool          // the states are all that the node has, so a debt that none of them takes is void
	Timeout      time.Duration // for each state; 0 means DefaultTimeout
	Undoable     string        // the ID under which the run can be undone, if it can
	Spare        Spare         // nil runs all states
	Progress     func(done, total int, running string)
	Focus        *Focus             // nil runs all states
	Dependencies func(Dependencies) // called for each state when the run ends; may be nil

	LoadGrains func() (*value.Dict, error) // collects the grains again, for reload_grains; nil offline

	Proposed func(Proposal) // called for each plan that a state makes; may be nil

	// Offline is a dry run with no node behind it, which shows what each state would write if it ran:
	// guards and failed requisites hold nothing back.
	Offline bool
	Trace   func(Trace) // offline, called as each state ends
}

// run is the progress of one call to Run.
type run struct {
	Options
	tasks     []*task
	listeners []*task
	finished  []*task // in the order they ran; a task's position is its number for the host
	waiting   []*task // each for the next, which is one of its requisites
	warnings  diag.List
	errors    diag.List

	secrets    secrecy
	aside      map[*task]bool   // by the focus
	spared     map[*task]string // for the sake of that apply
	backlog    backlog
	renewal    renewal
	sights     map[*task]*host.Reads
	clock      clock
	history    *value.History   // of what templates change in the pillar and the grains
	began      []value.Moment   // for each of the finished tasks and the next, the history before it ran
	unpaid     []*task          // finished since the host last had nothing pending
	doubtful   map[subject]bool // what an unknown state may or may not have changed
	acted      bool             // the running state has changed the running system
	stopped    bool             // by failhard
	generation int              // rises when results are taken back
}

// Run runs the states and returns the node's result.
func Run(ctx context.Context, chunks []*sls.Chunk, options Options) report.Node {
	r := &run{Options: options, doubtful: map[subject]bool{}, aside: map[*task]bool{}, spared: map[*task]string{}}
	r.renewal = renewal{issued: map[string]bool{}, concerns: map[*selection]concern{}}
	if r.Timeout == 0 {
		r.Timeout = DefaultTimeout
	}
	defer r.clock.release()
	r.history = r.Renderer.History()
	r.began = append(r.began, r.history.Now())
	references := r.link(chunks)
	r.loadDebts()
	r.loadBacklog(references)
	r.deferOtherDebts()
	r.clock.drive(func() {
		for r.pass(ctx) {
		}
	})
	r.reportFootprints()
	r.keepFocused()
	r.warnOfSpared()
	r.hideSecrets()
	node := report.Node{Errors: r.errors, Warnings: r.warnings, States: make([]report.State, len(r.finished))}
	for i, t := range r.finished {
		node.States[i] = t.report()
	}
	node.Settle()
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
	if err := r.Host.Flush(); err != nil {
		if _, ofStep := errors.AsType[*host.StepError](err); !ofStep {
			r.errors = append(r.errors, diag.From(err)...)
		}
	}
	r.reconcile(nil)
	return r.generation != generation
}

func (r *run) proceeds(ctx context.Context, generation int) bool {
	return !r.stopped && r.generation == generation && ctx.Err() == nil
}

func (r *run) unfinished() bool {
	for _, t := range r.tasks {
		if t.result == nil {
			return true
		}
	}
	for _, listener := range r.listeners {
		if listener.result == nil && r.heard(listener).level != no {
			return true
		}
	}
	return false
}

// finish records a task's result.
func (r *run) finish(t *task, result result) {
	t.result = &result
	r.finished = append(r.finished, t)
	if r.Host.Settled() {
		r.history.Forget() // no result so far can be taken back
	}
	r.began = append(r.began, r.history.Now())
	if r.Trace != nil && t.listenerOf == nil {
		r.Trace(r.trace(t))
	}
	r.unpaid = append(r.unpaid, t)
	if !result.changed {
		r.withdraw(t)
	}
	r.stopped = r.stopped || (!result.succeeded() && t.options.FailHard && !r.Offline && !r.checking())
	r.reconcile(t)
}

// reconcile deals with a file step that failed after its state had finished. That state fails after all, and the
// states since are taken back to be run again. They can have done nothing yet: anything but a file step flushes first.
//
// If the step is of the task that has just ended, nothing has seen its result, and the pass goes on.
// A state whose plan is merely outdated is taken back too.
func (r *run) reconcile(justEnded *task) {
	failure := r.Host.TakeFailure()
	if failure == nil {
		r.payDebts()
		return
	}
	r.Host.StopWaiting()
	culprit := r.finished[failure.State]
	if failure.Outdated {
		r.takeBack(failure.State)
		r.warnings = append(r.warnings, diag.At(culprit.chunk.Pos, "%v, so %s and the states after it were planned again", failure, culprit.label))
		r.stopped = false
		r.generation++
		return
	}
	r.takeBack(failure.State + 1)
	culprit.result.failStep(failure)
	if !culprit.result.changed {
		r.withdraw(culprit)
	}
	r.stopped = culprit.options.FailHard
	if culprit != justEnded {
		r.generation++
	}
}

// takeBack drops the results from a position on, and what their templates have changed.
func (r *run) takeBack(from int) {
	for _, t := range r.finished[from:] {
		r.withdraw(t)
		t.result = nil
	}
	r.history.Rewind(r.began[from])
	r.finished, r.began = r.finished[:from], r.began[:from+1]
}
