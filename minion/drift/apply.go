package drift

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	pb "kmaster/proto/kmaster/v1"
)

// Apply is a master's apply, between BeforeApply and After. One that succeeds for the whole top file becomes the
// desired state. Any other that may have changed something holds repair, which would take the change back.
type Apply struct {
	m          *Monitor
	paused     paused
	job        string
	assignment *pb.Assignment
	renewal    bool // it touches only certificates

	next       *pb.DesiredState // nil if the apply cannot become the desired state or a part of it
	kept       *pb.KeptDesired
	holdBefore string
	holds      bool // it has held repair
}

// BeforeApply stops checks and repairs, and holds repair for the case that the run is cut short. Unless it fails,
// After must follow. After an error, nothing may be run: see NotRun.
func (m *Monitor) BeforeApply(ctx context.Context, job string, assignment *pb.Assignment, grains *value.Dict) (*Apply, error) {
	a := &Apply{m: m, job: job, assignment: assignment}
	if m.Mode != wire.DriftOff {
		a.paused = m.pause()
	}
	if err := a.begin(ctx, grains); err != nil {
		a.paused.resume()
		return nil, err
	}
	return a, nil
}

// NotRun returns the report of an apply for which BeforeApply or BeforeLocalApply has failed.
func NotRun(ctx context.Context, err error) report.Node {
	if ctx.Err() != nil {
		return report.Node{Status: report.NodeInterrupted, Errors: diag.From(fmt.Errorf("nothing was run: %w", err))}
	}
	return report.Node{Status: report.NodeFailed, Errors: diag.From(fmt.Errorf("nothing was run, because drift repair cannot be held: %w", err))}
}

func (a *Apply) begin(ctx context.Context, grains *value.Dict) error {
	m, assignment := a.m, a.assignment
	switch {
	case assignment.DryRun:
		return nil
	case m.Mode == wire.DriftOff:
		return m.store.desiredFile().Remove() // it is about to go out of date
	}
	if err := a.paused.lockStore(ctx); err != nil {
		return err
	}
	if err := m.holdIfBehind(); err != nil {
		return err
	}
	if assignment.CertificatesOnly {
		a.renewal = true
		return nil
	}
	encoded, err := wire.EncodeValue(grains)
	if err != nil {
		return err
	}
	a.holdBefore = m.store.hold()
	a.kept, _ = m.store.load() // a damaged one is replaced
	a.next = &pb.DesiredState{
		Revision: assignment.Revision, States: assignment.States, Sls: assignment.Sls, Pillar: assignment.Pillar, Grains: encoded,
		Root: m.Root, TimeoutNanoseconds: int64(assignment.StateTimeout.AsDuration()), Mine: map[string]*pb.Value{},
	}
	repeatsDesired := a.holdBefore == "" && a.hasSameInputs() && assignment.WholeTop && len(a.kept.State.LaterParts) == 0
	if !repeatsDesired { // otherwise all that it can do, a repair would do too
		if err := a.holdRepair(); err != nil {
			return err
		}
	}
	return a.noteSequence()
}

func (a *Apply) hasSameInputs() bool {
	old := a.kept.State
	return old != nil && old.Revision == a.next.Revision && old.States == a.next.States && proto.Equal(old.Pillar, a.next.Pillar) &&
		proto.Equal(old.Grains, a.next.Grains) && (!a.assignment.WholeTop || slices.Equal(old.Sls, a.next.Sls))
}

// holdRepair comes before anything is changed, so that a crash leaves repair held.
func (a *Apply) holdRepair() (err error) {
	if a.holds {
		return nil
	}
	if a.kept.GetUndoable() == a.job { // the job has gone on after a reboot
		a.holdBefore = a.kept.HoldBefore
	}
	a.kept = &pb.KeptDesired{State: a.kept.State}
	if a.assignment.Undoable {
		a.kept.Undoable, a.kept.StateBefore, a.kept.HoldBefore = a.job, a.kept.State, a.holdBefore
		err = a.m.store.save(a.kept)
	}
	if err == nil && a.kept.State != nil {
		err = a.m.store.setHold(a.whyHeld())
	}
	a.holds = err == nil
	return err
}

func (a *Apply) whyHeld() string {
	if a.assignment.WholeTop {
		return "job " + a.job + " may have changed the node without succeeding"
	}
	return "job " + a.job + " may have changed the node with named SLS"
}

// WantsDependencies reports whether After needs them in the outcome.
func (a *Apply) WantsDependencies() bool { return a.next != nil }

// MineAnswered keeps an answer of the mine for later checks. It cannot wait for After: an answer that differs from the
// desired state's must hold repair before the run acts on it.
func (a *Apply) MineAnswered(query mine.Query, answer *value.Dict) error {
	if a.next == nil {
		return nil
	}
	question, err := questionOf(query)
	if err != nil {
		return err
	}
	a.next.Mine[question], err = wire.EncodeValue(answer)
	if err != nil || proto.Equal(a.next.Mine[question], a.kept.GetState().GetMine()[question]) {
		return err
	}
	return a.holdRepair()
}

// MineAnswers returns those so far, which must outlast a reboot in mid-run.
func (a *Apply) MineAnswers() map[string]*pb.Value { return a.next.GetMine() }

// RestoreMineAnswers takes what MineAnswers has returned before the reboot.
func (a *Apply) RestoreMineAnswers(answers map[string]*pb.Value) {
	if a.next != nil {
		maps.Copy(a.next.Mine, answers)
	}
}

// After takes in the outcome of the run, and lets checks and repairs go on.
func (a *Apply) After(outcome converge.Outcome) error {
	defer a.paused.resume()
	switch {
	case a.renewal:
		return a.afterRenewal(outcome)
	case a.next == nil:
		return nil
	case outcome.Transient && !a.assignment.WholeTop: // also before a reboot, after which the hold would pass for an earlier one
		a.m.triggers.raise(everything)
		return a.m.store.setHold(a.holdBefore)
	}
	if outcome.Stop != nil { // a repair must not run the remaining states ahead of the job
		return a.holdRepair()
	}
	a.next.Rendered, a.next.Entitlements = outcome.Rendered, outcome.Entitlements.Entitlements
	if outcome.LaterGrains != nil {
		a.next.LaterGrains, _ = wire.EncodeValue(outcome.LaterGrains) // the state that wrote them has encoded them
	}
	a.m.triggers.resetAllLimits()
	succeeded, changed := outcome.Status == report.NodeOK || outcome.Status == report.NodeChanged, outcome.MayHaveChanged()
	if succeeded && a.assignment.WholeTop {
		return a.replaceDesired(outcome, changed)
	}
	if changed {
		a.m.triggers.raise(everything)
	}
	// The master applies a part again by itself, so the hold of its failure must not wait for a person.
	hold, forPart := a.holdBefore, "applying "+strings.Join(a.next.Sls, ", ")+" again has not succeeded"
	switch isPart := a.isPartOfDesired(); {
	case isPart && succeeded:
		if err := a.amendDesired(outcome.Dependencies); err != nil {
			return err
		}
		if hold == forPart {
			hold = ""
		}
	case isPart && changed && (hold == "" || hold == forPart):
		hold = forPart
	case changed || !a.holds:
		return nil
	}
	return a.m.store.setHold(hold)
}

// afterRenewal leaves the desired state and the hold, but later checks must judge the certificates by their new terms.
func (a *Apply) afterRenewal(outcome converge.Outcome) error {
	if !outcome.MayHaveChanged() && !a.assignment.Rotation { // another job may have made a rotation's changes
		return nil
	}
	a.m.triggers.raise(everything)
	kept, _ := a.m.store.load() // the check reports the error
	if kept.State == nil || kept.State.Revision != a.assignment.Revision {
		return nil
	}
	kept.State.Entitlements = outcome.Entitlements.Entitlements
	return a.m.store.save(kept)
}

// isPartOfDesired reports whether the apply was of named SLS that the desired state has, with the same inputs.
func (a *Apply) isPartOfDesired() bool {
	foreign := func(part string) bool { return !slices.Contains(a.kept.State.Rendered, part) }
	return !a.assignment.WholeTop && a.hasSameInputs() && !slices.ContainsFunc(a.next.Rendered, foreign)
}

// replaceDesired makes the apply the desired state. It counts as a full check.
func (a *Apply) replaceDesired(outcome converge.Outcome, changed bool) error {
	m, old, next := a.m, proto.CloneOf(a.kept.State), a.next
	if !changed && old.GetEntitlements() != nil {
		old.Entitlements.Now = next.Entitlements.GetNow() // the time alone is not worth a write
	}
	if !proto.Equal(old, next) {
		a.kept.State = next
		if err := m.store.save(a.kept); err != nil {
			return err
		}
	}
	m.revision, m.fault, m.checked = next.Revision, nil, time.Now()
	clear(m.findings)
	clear(m.backoffs)
	seen := make(index, len(outcome.Dependencies))
	seen.add(outcome.Dependencies, m.unwatched())
	m.watch(seen, true)
	m.scheduleFull()
	if outcome.Resumed {
		m.triggers.raise(everything)
	}

	hotfix := outcome.KeptHotfix
	if a.assignment.Hotfix != "" {
		hotfix = cmp.Or(hotfix, "job "+a.assignment.Hotfix)
	}
	if hotfix != "" { // a repair would do what the job has left undone
		m.triggers.raise(everything)
		return m.store.setHold(hotfix + " has changed the node since its desired state was applied")
	}
	return m.store.setHold("")
}

// amendDesired takes in a part of the desired state that was applied again, as the master has done when a certificate
// falls due or the fleet changes. The other parts keep the answers with which they were applied.
func (a *Apply) amendDesired(states []engine.Dependencies) error {
	state := proto.CloneOf(a.kept.State)
	state.Entitlements = a.next.Entitlements
	if len(a.next.Mine) > 0 {
		state.LaterParts = append(state.LaterParts, a.next.Sls...)
		for _, one := range states {
			state.LaterParts = append(state.LaterParts, one.Chunk.SLS)
		}
		slices.Sort(state.LaterParts)
		state.LaterParts = slices.Compact(state.LaterParts)
		answers := map[string]*pb.Value{}
		for _, layer := range []map[string]*pb.Value{state.Mine, state.LaterMine, a.next.Mine} {
			maps.Copy(answers, layer)
		}
		state.LaterMine = answers
	}
	a.kept.State = state
	return a.m.store.save(a.kept)
}
