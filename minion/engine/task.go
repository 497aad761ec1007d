package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/sls"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store/journal"
)

// task is one state in a run.
type task struct {
	state.Instance
	shown         *sls.Chunk // in place of Chunk in the report, if that may show a secret
	label         string     // its ID, without what may be made from a secret
	options       options
	invalid       error     // why the state cannot run, as far as that is known before its turn
	unusable      error     // the part of that which is about unknown arguments and slots
	warnings      diag.List // about unknown arguments, until its turn
	slots         []string  // the arguments that have slots
	templateWords *wordSet  // of its templates, once something has asked
	grains        *grainsView

	requisites [requisiteKinds]selections
	watchedAs  selections // those that hold this state and have reactors
	listener   *task      // this state's reaction at the end of the run
	listenerOf *task      // set on a listener

	nested                 bool // Python runs it as a part of another
	visiting, lookingAhead bool
	lastLookahead          *lookaheadResult
	sensitive              bool // compiling or planning it read a secret
	privacy                privacy
	irreversible           bool                      // it has changed something that no undo takes back
	pendingCauses          []string                  // states whose change in an earlier run still calls for a reaction
	addedPending           []journal.PendingReaction // what this run's change added to the journal
	reboot                 *state.Reboot             // which is to follow it
	result                 *result
}

// subject is what a state is about: a path, a unit, a user.
type subject struct{ module, name string }

// pathSubject is the same for all modules.
func pathSubject(path string) subject { return subject{name: path} }

func (t *task) subject() subject {
	switch t.Subject {
	case state.File:
		return pathSubject(t.Chunk.Name)
	case state.Command:
		return subject{t.Chunk.Module, t.Chunk.ID + "\x00" + t.Chunk.Name} // running a command twice is two things
	default:
		return subject{t.Chunk.Module, t.Chunk.Name}
	}
}

// result is how a task ended.
type result struct {
	status   report.StateStatus
	comment  string
	changes  report.Changes
	changed  bool // also of a state that then failed
	started  time.Time
	duration time.Duration
	omitted
	gated bool // a requisite such as onchanges held it back
	acts  bool // it runs something, which may fail whatever the plan says

	privateChanges, privateComment bool // as in a report

	err   error       // why it failed, if it did so before any step
	steps []host.Step // kept only for a trace
}

// omitted is what a dry run has left out, in a state or the requisites behind it.
type omitted struct {
	pending bool // a change
	command bool // a command
}

func (r *result) succeeded() bool { return r.status != report.Failed && r.status != report.Blocked }

// change tells whether a state that succeeded changed anything.
func (r *result) change() level {
	switch r.status {
	case report.Changed:
		return yes
	case report.Unknown:
		return maybe
	default:
		return no
	}
}

func failed(err error) result { return result{status: report.Failed, comment: err.Error(), err: err} }

func (r *result) failStep(failure *host.StepError) {
	r.status, r.comment, r.changed = report.Failed, failure.Error(), failure.Partial
	if !r.changed {
		r.changes = nil
	}
}

// explain puts the file and line of a faulty argument in front of an error.
func (t *task) explain(err error) error {
	if argument, ok := errors.AsType[*arguments.Error](err); ok {
		return &positioned{t.Chunk.PosOf(argument.Name), argument.Name, err}
	}
	return err
}

type positioned struct {
	where diag.Pos
	name  string // of the argument
	err   error
}

func (p *positioned) Error() string {
	if p.where.String() == "" { // the state of a call is in no file
		return p.err.Error()
	}
	return p.where.String() + ": " + p.err.Error()
}

func (p *positioned) Unwrap() error { return p.err }

// shownName is the name as written, so that a dry run which cannot fill a slot names the state as the apply does.
func (t *task) shownName(chunk *sls.Chunk) string {
	switch written := chunk.AsWritten(); {
	case !slices.Contains(t.slots, "name"):
		return chunk.Name
	case written.Sensitive:
		return t.label
	default:
		return written.Name
	}
}

func (t *task) report() report.State {
	chunk := cmp.Or(t.shown, t.Chunk)
	out := report.State{
		ID: chunk.ID, SLS: chunk.SLS, Function: chunk.FunctionName(), Name: t.shownName(chunk),
		Status: t.result.status, Comment: t.result.comment, Changes: t.result.changes,
		DurationMS: float64(t.result.duration.Microseconds()) / 1000, Started: t.result.started, Irreversible: t.irreversible,
		PrivateChanges: t.result.privateChanges, PrivateComment: t.result.privateComment, RanBy: t.RanBy,
	}
	if t.listenerOf != nil {
		out.ID, out.Function = "listener_"+out.ID, chunk.Module+".mod_watch"
	}
	return out
}
