package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/minion/state"
)

// This file goes on with a run after a reboot. The tree is compiled again, and may then give other states. Those that
// had finished get their results back and are not run, so requisites find them as they were. The report of the run has
// only the others.

// Finished is what requisites need to know about a state that ran before a reboot. It holds no text of the tree.
type Finished struct {
	ID      string // a hash of its ID and function, or "" if other states share those
	Name    string // a hash that tells it from all other states
	Status  report.StateStatus
	Changed bool
	Gated   bool
}

// Checkpoint is where a run goes on.
type Checkpoint struct {
	Finished      []Finished
	Asked         bool  // the last of them has asked for the reboot
	RecheckGuards bool  // as in its state.Reboot
	Failure       error // why that reboot has not happened
}

// resumption is what a run makes of its Checkpoint.
type resumption struct {
	earlier       []Finished
	restored      int
	rebootFailure string
}

// identify returns the ID and the Name of each task, as Finished has them.
func (r *run) identify() map[*task]Finished {
	hash := func(parts ...any) string { return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%#v", parts))) }
	all, count := map[*task]Finished{}, map[string]int{}
	for _, t := range slices.Concat(r.tasks, r.listeners) {
		name := t.Chunk.AsWritten().Name
		if t.Chunk.Sensitive {
			name = r.Renderer.Scrub(name) // a hash of a secret could be searched
		}
		id := hash(t.Chunk.FunctionName(), t.label, t.listenerOf != nil)
		name = hash(id, name)
		count[id]++
		count[name]++
		all[t] = Finished{ID: id, Name: hash(name, count[name])}
	}
	for t, known := range all {
		if count[known.ID] > 1 {
			all[t] = Finished{Name: known.Name}
		}
	}
	return all
}

func (r *run) allFinished() []Finished {
	identities, all := r.identify(), slices.Clone(r.earlier)
	for _, t := range r.finished {
		one := identities[t]
		one.Status, one.Changed, one.Gated = t.result.status, t.result.changed, t.result.gated
		all = append(all, one)
	}
	return all
}

// resume gives the tasks of the Checkpoint their results.
func (r *run) resume(ctx context.Context) {
	from := r.Reboots.Resume
	if from == nil {
		return
	}
	r.earlier = slices.Clone(from.Finished)
	tasks := map[string]*task{}
	for t, known := range r.identify() {
		tasks[known.ID], tasks[known.Name] = t, t
	}
	delete(tasks, "")
	var last *task
	changed := map[string]bool{}
	for _, one := range r.earlier {
		if last = tasks[one.Name]; last == nil {
			last = tasks[one.ID] // its name is made from something that the boot has changed
		}
		if last != nil {
			r.restore(ctx, last, one)
			changed[last.label] = changed[last.label] || one.Status == report.Changed
		}
	}
	for _, t := range slices.Concat(r.tasks, r.listeners) { // those changes are of this run
		t.pendingCauses = slices.DeleteFunc(t.pendingCauses, func(cause string) bool { return changed[cause] && cause != t.label })
	}
	if from.Asked && len(r.earlier) > 0 {
		r.finishReboot(ctx, last, from)
	}
}

func (r *run) restore(ctx context.Context, t *task, one Finished) {
	if (one.Status == report.OK || one.Status == report.Changed) && !one.Gated && t.Kind() == state.Supplies { // later states need its data
		if again := r.attempt(ctx, t, verdict{}, false); !again.succeeded() {
			r.errors = append(r.errors, diag.At(t.Chunk.Pos, "%s failed after the reboot: %s", t.label, again.comment))
			one.Status = report.Failed
		}
	}
	t.result = &result{status: one.Status, changed: one.Changed, gated: one.Gated}
	r.restored++
}

// finishReboot judges the state that has asked for the reboot. Its task is nil if the tree no longer gives it.
func (r *run) finishReboot(ctx context.Context, t *task, from *Checkpoint) {
	err := from.Failure
	if err == nil && t != nil {
		if err = r.checkReboot(ctx, t, from.RecheckGuards); err != nil {
			err = fmt.Errorf("the node has rebooted, but %w", err)
		}
	}
	if t != nil && from.Failure == nil {
		r.errors = append(r.errors, diag.From(r.Journal.ClearPending(t.reactor()))...)
	}
	if err == nil {
		return
	}
	r.rebootFailure, r.earlier[len(r.earlier)-1].Status = r.Renderer.Scrub(err.Error()), report.Failed
	if t != nil {
		t.result.status, r.stopped = report.Failed, t.options.FailHard
	}
}

func (r *run) checkReboot(ctx context.Context, t *task, recheckGuards bool) error {
	function, err := r.decode(t)
	if err != nil {
		return err
	}
	ctx, stop := r.clock.start(ctx, r.Timeout)
	defer stop()
	if checker, ok := function.(state.RebootChecker); ok {
		_, _, err := r.clock.plan(ctx, r.newEnv(t, omitted{}), func(ctx context.Context, env *state.Env) (state.Plan, error) {
			return state.Plan{}, checker.CheckReboot(ctx, env)
		})
		if err != nil {
			return err
		}
	}
	if recheckGuards {
		guards, err := r.checkGuards(ctx, t, omitted{})
		if err != nil {
			return fmt.Errorf("its guards cannot be tried: %w", err)
		}
		if guards.heldBy == "" {
			return errors.New("its onlyif, unless or creates still calls for a reboot; if a later state settles that, add always: True")
		}
	}
	checked := result{status: report.Changed, changed: true}
	r.check(ctx, t, &checked)
	if !checked.succeeded() {
		return errors.New("its check_cmd fails")
	}
	return nil
}

func (r *run) failedEarlier() bool {
	return slices.ContainsFunc(r.earlier, func(one Finished) bool { return one.Status == report.Failed || one.Status == report.Blocked })
}
