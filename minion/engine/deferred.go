package engine

import (
	"context"
	"errors"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// This file has the protocol of deferred steps. The host lets the file steps of many states wait, so that they share
// a few syncs. So a step can fail after its state has finished:
//
//   - As each state finishes, checkpoint marks a point to which the run can go back.
//   - Whatever could notice that a step still waits comes after a flush. For an action, a guard or a download the host
//     sees to that, and for a plan that looks past the host, flushBefore does.
//   - After each state, reconcile asks the host for a failure, and takes back the results that rest on the step.
//   - That raises the generation, which ends every visit under way, and Run makes another pass.

// deferral is what it takes to go back to an earlier state of the run.
type deferral struct {
	history    *value.History     // of what templates change in the pillar and the grains
	began      []value.Checkpoint // for each of the finished tasks and the next, the history before it ran
	unflushed  []*task            // those that have finished since the host last had no step waiting
	generation int                // rises when results are taken back
}

// proceeds reports whether the pass of that generation goes on.
func (r *run) proceeds(ctx context.Context, generation int) bool {
	return !r.stopped && r.stop == nil && r.generation == generation && ctx.Err() == nil
}

// checkpoint follows a task that has just finished.
func (r *run) checkpoint(t *task) {
	if r.Host.Settled() {
		r.history.Forget() // no result so far can be taken back
	}
	r.began = append(r.began, r.history.Now())
	r.unflushed = append(r.unflushed, t)
}

// flushBefore comes before each plan of a task. One that needs the running system must find all files on disk.
// check_cmd flushes before the write that it guards, and would move the disk under content that is read later.
func (r *run) flushBefore(t *task) error {
	if t.Definition.Reach != state.Files || len(t.options.CheckCmd) > 0 {
		return r.Host.Flush()
	}
	return nil
}

// flushAfter follows the steps of a task. One with retry must know at once how they went.
func (r *run) flushAfter(t *task) error {
	if t.options.Retry.Attempts > 0 {
		return r.Host.Flush()
	}
	return nil
}

// flushAtEnd ends a pass.
func (r *run) flushAtEnd() {
	if err := r.Host.Flush(); err != nil {
		if _, ofStep := errors.AsType[*host.StepError](err); !ofStep {
			r.errors = append(r.errors, diag.From(err)...)
		}
	}
	r.reconcile(nil)
}

// mayRetry clears the failure of the running state's own steps. That of an earlier state is left for reconcile.
func (r *run) mayRetry() bool {
	failure, ok := errors.AsType[*host.StepError](r.Host.Flush())
	if ok && failure.State == len(r.finished) {
		return r.Host.TakeFailure() != nil
	}
	return !ok
}

// reconcile deals with a file step that failed after its state had finished. That state fails after all, and the
// states since are taken back to be run again. They can have done nothing yet: anything but a file step flushes first.
//
// If the step is of the task that has just ended, nothing has seen its result, and the pass goes on.
// A state whose plan is merely outdated is taken back too.
func (r *run) reconcile(justEnded *task) {
	failure := r.Host.TakeFailure()
	if failure == nil {
		r.clearPending()
		return
	}
	r.Host.FlushEachState()
	failedTask := r.finished[failure.State]
	if failure.Outdated {
		r.takeBack(failure.State)
		r.warnings = append(r.warnings, diag.At(failedTask.Chunk.Pos, "%v, so %s and the states after it were planned again", failure, failedTask.label))
		r.stopped = false
		r.generation++
		return
	}
	r.takeBack(failure.State + 1)
	failedTask.result.failStep(failure)
	if !failedTask.result.changed {
		r.withdraw(failedTask)
	}
	r.stopped = failedTask.options.FailHard
	if failedTask != justEnded {
		r.generation++
	}
}

// takeBack drops the results from a position on, and what their templates have changed.
func (r *run) takeBack(from int) {
	for _, t := range r.finished[from:] {
		r.withdraw(t)
		t.result, t.reboot = nil, nil
	}
	r.history.Rewind(r.began[from])
	r.finished, r.began = r.finished[:from], r.began[:from+1]
}
