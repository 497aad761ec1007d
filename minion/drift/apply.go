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

	"kmaster/internal/api/blob"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	pb "kmaster/proto/kmaster/v1"
)

// Pinned returns the manifests whose files the cache must keep.
func (m *Monitor) Pinned() []string {
	kept, _ := m.shelf.load() // a check reports the error
	return slices.DeleteFunc([]string{kept.GetState().GetStates(), kept.GetStateBefore().GetStates()}, func(hash string) bool { return hash == "" })
}

// application is one apply, as far as it bears on the desired state.
type application struct {
	*Monitor
	job        string
	assignment *pb.Assignment
	kept       *pb.KeptDesired
	next       *pb.DesiredState
	holdBefore string
	guarded    bool
	spared     string // a later apply, which this one leaves in place
	footprints index
	parts      map[string]bool // the SLS that gave it states
}

// Apply runs a job in place of converge.Run. One that succeeds for the whole top file becomes the desired state.
// Any other that may have changed something holds repair, which would take the change back.
// The run fills in rendered, with the origins of its SLS files.
func (m *Monitor) Apply(ctx context.Context, id string, assignment *pb.Assignment, rendered map[string]bool, job converge.Job) converge.Outcome {
	if m.Mode == wire.DriftOff {
		if !job.Mode.IsDry() {
			if err := m.shelf.remove(m.shelf.desiredPath()); err != nil { // it is about to go out of date
				return converge.Outcome{Result: engine.Result{Node: notRun(ctx, err)}}
			}
		}
		return converge.Run(ctx, job)
	}
	defer m.pause()()
	if job.Mode.IsDry() {
		return converge.Run(ctx, job)
	}
	lock, err := m.shelf.lock(ctx)
	if err != nil {
		return converge.Outcome{Result: engine.Result{Node: notRun(ctx, err)}}
	}
	defer lock.Close()
	if err := m.holdIfBehind(); err != nil {
		return converge.Outcome{Result: engine.Result{Node: notRun(ctx, err)}}
	}
	if assignment.CertificatesOnly {
		return m.renew(ctx, assignment, job)
	}
	a, err := m.begin(id, assignment, job.Grains)
	if err == nil {
		err = a.noteSequence()
	}
	if err != nil {
		return converge.Outcome{Result: engine.Result{Node: notRun(ctx, err)}}
	}
	job.Mine, job.WantDependencies = a.recording(job.Mine), true
	if assignment.Hotfix != "" {
		a.spared = "job " + assignment.Hotfix
	}
	outcome := converge.Run(ctx, job)
	node := outcome.Node
	a.spared = cmp.Or(outcome.KeptHotfix, a.spared)
	for _, one := range outcome.Dependencies {
		a.note(one)
	}
	a.next.Rendered, a.next.Entitlements = slices.Sorted(maps.Keys(rendered)), assignment.Entitlements
	outcome.Node = unrecorded(node, a.end(node))
	return outcome
}

// renew runs a job that touches only certificates. The desired state and the hold stay, but later checks must judge
// the certificates by the terms that they now have.
func (m *Monitor) renew(ctx context.Context, assignment *pb.Assignment, job converge.Job) converge.Outcome {
	node := converge.Run(ctx, job)
	if !node.MayHaveChanged() {
		return node
	}
	m.cues.raise(everything)
	kept, _ := m.shelf.load() // the check reports the error
	if kept.State == nil || kept.State.Revision != assignment.Revision {
		return node
	}
	kept.State.Entitlements = assignment.Entitlements
	node.Node = unrecorded(node.Node, m.shelf.save(kept))
	return node
}

func unrecorded(node report.Node, err error) report.Node {
	if err != nil {
		node.Warnings = append(node.Warnings, diag.Problem{Message: "cannot record the desired state: " + err.Error()})
	}
	return node
}

func notRun(ctx context.Context, err error) report.Node {
	if ctx.Err() != nil {
		return report.Node{Status: report.NodeInterrupted, Errors: diag.From(fmt.Errorf("nothing was run: %w", err))}
	}
	return report.Node{Status: report.NodeFailed, Errors: diag.From(fmt.Errorf("nothing was run, because drift repair cannot be held: %w", err))}
}

func (m *Monitor) begin(job string, assignment *pb.Assignment, grains *value.Dict) (*application, error) {
	encoded, err := wire.EncodeValue(grains)
	if err != nil {
		return nil, err
	}
	a := &application{Monitor: m, job: job, assignment: assignment, holdBefore: m.shelf.hold(), footprints: index{}, parts: map[string]bool{}}
	a.kept, _ = m.shelf.load() // a damaged one is replaced
	a.next = &pb.DesiredState{
		Revision: assignment.Revision, States: assignment.States, Sls: assignment.Sls, Pillar: assignment.Pillar, Grains: encoded,
		Root: m.Root, TimeoutNanoseconds: int64(assignment.StateTimeout.AsDuration()), Mine: map[string]*pb.Value{},
	}
	if a.holdBefore == "" && a.hasSameInputs() && assignment.WholeTop && len(a.kept.State.LaterParts) == 0 {
		return a, nil // all that it can do, a repair would do too
	}
	return a, a.guard()
}

func (a *application) hasSameInputs() bool {
	old := a.kept.State
	return old != nil && old.Revision == a.next.Revision && old.States == a.next.States && proto.Equal(old.Pillar, a.next.Pillar) &&
		proto.Equal(old.Grains, a.next.Grains) && (!a.assignment.WholeTop || slices.Equal(old.Sls, a.next.Sls))
}

// guard holds repair before anything is changed, so that a crash leaves it held.
func (a *application) guard() (err error) {
	if a.guarded {
		return nil
	}
	a.kept = (&pb.KeptDesired{State: a.kept.State})
	if a.assignment.Undoable {
		a.kept.Undoable, a.kept.StateBefore, a.kept.HoldBefore = a.job, a.kept.State, a.holdBefore
		err = a.shelf.save(a.kept)
	}
	if err == nil && a.kept.State != nil {
		err = a.shelf.setHold(a.whyHeld())
	}
	a.guarded = err == nil
	return err
}

func (a *application) whyHeld() string {
	if a.assignment.WholeTop {
		return "job " + a.job + " may have changed the node without succeeding"
	}
	return "job " + a.job + " may have changed the node with named SLS"
}

func questionOf(query mine.Query) (string, error) {
	request, err := wire.EncodeMineQuery("", query)
	if err != nil {
		return "", err
	}
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(request)
	return blob.Sum(data), err
}

// recording keeps the mine's answers.
func (a *application) recording(source mine.Source) mine.Source {
	return func(ctx context.Context, query mine.Query) (*value.Dict, error) {
		answer, err := source(ctx, query)
		if err != nil {
			return nil, err
		}
		question, err := questionOf(query)
		if err == nil {
			a.next.Mine[question], err = wire.EncodeValue(answer)
		}
		if err == nil && !proto.Equal(a.next.Mine[question], a.kept.GetState().GetMine()[question]) {
			err = a.guard()
		}
		return answer, err
	}
}

func (a *application) note(footprint engine.Dependencies) {
	a.parts[footprint.Chunk.SLS] = true
	a.footprints.note(footprint, a.hidden())
}

func (a *application) end(node report.Node) error {
	succeeded, changed := node.Status == report.NodeOK || node.Status == report.NodeChanged, node.MayHaveChanged()
	a.cues.forgiveAll()
	if succeeded && a.assignment.WholeTop {
		return a.move(changed)
	}
	if changed {
		a.cues.raise(everything)
	}
	// The master applies a part again by itself, so the hold of its failure must not wait for a person.
	hold, forPart := a.holdBefore, "applying "+strings.Join(a.next.Sls, ", ")+" again has not succeeded"
	switch isPart := a.isPartOfDesired(); {
	case isPart && succeeded:
		if err := a.amend(); err != nil {
			return err
		}
		if hold == forPart {
			hold = ""
		}
	case isPart && changed && (hold == "" || hold == forPart):
		hold = forPart
	case changed || !a.guarded:
		return nil
	}
	return a.shelf.setHold(hold)
}

// isPartOfDesired reports whether the apply was of named SLS that the desired state has, with the same inputs.
func (a *application) isPartOfDesired() bool {
	foreign := func(part string) bool { return !slices.Contains(a.kept.State.Rendered, part) }
	return !a.assignment.WholeTop && a.hasSameInputs() && !slices.ContainsFunc(a.next.Rendered, foreign)
}

// move makes the apply the desired state. It counts as a full check.
func (a *application) move(changed bool) error {
	old, next := proto.CloneOf(a.kept.State), a.next
	if !changed && old.GetEntitlements() != nil {
		old.Entitlements.Now = next.Entitlements.GetNow() // the time alone is not worth a write
	}
	if !proto.Equal(old, next) {
		a.kept.State = next
		if err := a.shelf.save(a.kept); err != nil {
			return err
		}
	}
	a.revision, a.fault, a.checked = next.Revision, nil, time.Now()
	clear(a.findings)
	clear(a.fights)
	a.adopt(a.footprints, true)
	a.scheduleFull()
	if a.spared != "" { // a repair would do what the job has left undone
		a.cues.raise(everything)
		return a.shelf.setHold(a.spared + " has changed the node since its desired state was applied")
	}
	return a.shelf.setHold("")
}

// amend takes in a part of the desired state that was applied again, as the master has done when a certificate falls
// due or the fleet changes. The other parts keep the answers with which they were applied.
func (a *application) amend() error {
	state := proto.CloneOf(a.kept.State)
	state.Entitlements = a.next.Entitlements
	if len(a.next.Mine) > 0 {
		state.LaterParts = slices.AppendSeq(append(state.LaterParts, a.next.Sls...), maps.Keys(a.parts))
		slices.Sort(state.LaterParts)
		state.LaterParts = slices.Compact(state.LaterParts)
		answers := map[string]*pb.Value{}
		for _, layer := range []map[string]*pb.Value{state.Mine, state.LaterMine, a.next.Mine} {
			maps.Copy(answers, layer)
		}
		state.LaterMine = answers
	}
	a.kept.State = state
	return a.shelf.save(a.kept)
}

// Undo calls undo, which takes back a job and reports whether it restored everything. The desired state
// moves back either way, and repair stays held if something remains. It may be repeated, and must be if ctx has ended.
func (m *Monitor) Undo(ctx context.Context, job string, undo func() (restored bool)) {
	if m.Mode == wire.DriftOff {
		m.complain(m.shelf.remove(m.shelf.desiredPath()))
		undo()
		return
	}
	defer m.pause()()
	if lock, err := m.shelf.lock(ctx); err == nil {
		defer lock.Close()
	} else if ctx.Err() != nil {
		return
	} else {
		m.complain(err) // the undo matters more than its turn
	}
	m.cues.forgiveAll()
	m.cues.raise(everything)
	kept, _ := m.shelf.load() // the check reports the error
	if kept.Undoable != job {
		undo()
		return
	}
	holdAfter := kept.HoldBefore
	if m.shelf.hold() == heldLocally { // the undo does not take that run back
		holdAfter = heldLocally
	} else {
		m.complain(m.shelf.setHold("job " + job + " was not wholly undone"))
	}
	restored := undo()
	kept.State = kept.StateBefore
	m.revision = kept.State.GetRevision()
	err := m.shelf.save(kept)
	if err == nil && restored {
		err = m.shelf.setHold(holdAfter)
	}
	m.complain(err)
}

func (m *Monitor) complain(err error) {
	if err != nil {
		m.Log.Error("cannot record the desired state", "error", err)
	}
}
