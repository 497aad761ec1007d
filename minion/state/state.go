// Package state is the contract between the engine and the state functions.
//
// A function is a struct of arguments with a Plan method. Plan reads the host through env.Host and proposes steps
// to it; it changes nothing. Order, requisites, guards, retries, time limits and redaction are the engine's.
package state

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/store"
	"kmaster/minion/system/systemd"
)

// Function is the decoded arguments of one state.
type Function interface {
	// Plan proposes the steps that bring the host to the wanted state; none if it is there already.
	// An error fails the state. If host.IsMissing holds for it, and a dry run has left out a package or a
	// command that might supply what is missing, the state is unknown instead.
	Plan(ctx context.Context, env *Env) (Plan, error)
}

// Reactor is a function with a reaction to watch and listen: Salt's mod_watch.
type Reactor interface {
	Function
	React(ctx context.Context, env *Env) (Plan, error)
}

// Plan describes the steps that a function proposed. A dry run and an apply report the same words,
// so a comment about a change is an imperative: "Restart kubelet".
type Plan struct {
	Comment string
	Changes report.Changes // the state counts as changed if this or the proposed steps are not empty

	// Failure, if set, fails the state although its steps are carried out.
	Failure string
	// Unsure says why a dry run cannot know the outcome. It makes the state unknown, and an apply ignores it.
	Unsure string
	// StillReact says that these changes do not do the work of a reaction, as enabling a service does not
	// restart it. Otherwise a state that changes anything itself skips its reaction, as in Salt.
	StillReact bool
	// FollowUp says that an action must follow the state's files, as newaliases does, and that no later plan could
	// tell from the host whether it has. Until the state succeeds, its later plans have Env.FollowUpPending.
	FollowUp bool
	// Input, if set, is what an action works from and the arguments do not fix, such as a rendered script.
	// A saved plan is bound to it.
	Input *host.Content
	// Next, if set, plans the rest of the state's work once these steps are done, for work that depends on their effect.
	Next func(ctx context.Context, env *Env) (Plan, error)
}

// Env is what a function may use to plan.
type Env struct {
	Host     *host.Draft
	Renderer *render.Renderer // templates, the tree's files, grains, pillar and salt[...] functions
	DataDir  store.Dir        // the minion's root-only folder, for downloads and backups
	Umask    fs.FileMode      // for files and folders that are given no mode
	DryRun   bool             // only for deciding what can be known; it must not alter the plan

	// Drift is set in a check or repair of drift, for which a download that has no checksum stays as it was last fetched.
	Drift bool
	// Authority is nil in a run that has no master.
	Authority Authority
	// Events is nil in a run that has no master. Only an action may send with it.
	Events EventSender
	// BaseGrains collects the grains that the node would have if no state had written any. It is nil in a preview.
	BaseGrains func() (*value.Dict, error)
	// Mine is nil in a preview.
	Mine Mine
	// Self is the unit that the daemon runs in. It is nil outside the daemon, or outside systemd.
	Self *systemd.Self
	// Unforeseen, in a dry run, names an earlier change that may create or remove anything: any package, or a
	// command that this state follows by a requisite. A plan that rests on something's absence is then Unsure.
	UnknownEffects string
	// Required is the states that this one names under require or watch, as cleaning a folder keeps their files.
	Required iter.Seq[*sls.Chunk]
	// AfterChanges tells a health check that an earlier state of the run has changed something or, in a dry run, may.
	AfterChanges bool
	// AfterFailure is the ID of a state that has failed the run already, so that a health check need not wait long.
	AfterFailure string
	// FollowUpPending tells a function that sets Plan.FollowUp to propose that action even if its files are as wanted.
	FollowUpPending bool
	// Rechecking is set for the plan that follows the state's own actions, which fails the state if it has any change
	// or any step but a Harmless action. Only what leaves no trace, such as the run of a one-shot unit, needs to ask.
	Rechecking bool
	// Sensitive reports whether the state has read a secret so far.
	Sensitive func() bool
	// MadeFromSecret reports whether content that the state is about to write is made from a secret.
	MadeFromSecret func(host.Content) bool
	// EarlierSecretReads is the renderer's count before that content was made. A state with many files sets it for each.
	EarlierSecretReads int64
	// RequiredBy is the states that name this one under require or watch.
	RequiredBy iter.Seq[*sls.Chunk]
	// SharesPath reports whether another state of the run writes a file, or keeps a key in it.
	SharesPath func(name string) bool
	// Publishes is set if the state says show_changes: True, which shows the text of a private file to everyone.
	Publishes bool
	// Conditions is what else decides whether the state acts.
	Conditions Conditions
	// MayReboot says why the run cannot reboot the node. It is nil if nothing would heed Reboot.
	MayReboot func() error
	// Undoable says that the job may be undone, as with --rollback.
	Undoable bool
	// JobHasNodes reports whether all those nodes are in this job too, or fails with ErrNodesUnknown. It is nil without a master.
	JobHasNodes func(ctx context.Context, ids []string) (bool, error)

	*Nesting

	reboot        *Reboot
	renewal       time.Time
	notes         []string
	warnings      []string
	quoted        []string
	quotesPrivate bool
	notesQuote    bool
}

// ErrNodesUnknown is the answer of Env.JobHasNodes where the master is too old, or another step of a workflow may have the nodes.
var ErrNodesUnknown = errors.New("it is not known whether this run does that")

// MayCreate returns the Unsure of a plan that rests on something's absence; "" if nothing unforeseen precedes it.
func (e *Env) MayCreate(what string) string {
	if e.UnknownEffects == "" {
		return ""
	}
	return e.UnknownEffects + " may create " + what
}

// Note adds a remark to the state's comment, once.
func (e *Env) Note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(e.notes, note) {
		e.notes = append(e.notes, note)
	}
}

// Notes returns the remarks made so far.
func (e *Env) Notes() []string { return e.notes }

// Warn tells the user of something that is amiss although the state succeeds. Unlike a comment, it shows in every report.
func (e *Env) Warn(message string) { e.warnings = append(e.warnings, message) }

// Warnings returns what Warn was told.
func (e *Env) Warnings() []string { return e.warnings }

// Reach is how much of a machine a function needs.
type Reach int

const (
	// System needs the running system. It is skipped on a staged node, and plans with all files on disk.
	System Reach = iota
	// Files needs only the file system, through env.Host.
	Files
	// FilesAndSystem plans like System, but also runs on a staged node, where it checks env.Host.Staged.
	FilesAndSystem
)

// Definition registers a function.
type Definition struct {
	Name    string          // such as file.managed
	Summary string          // one sentence for the reference
	New     func() Function // a pointer to the arguments, with their defaults set; see Decode for the tags
	Reach   Reach
	Traits

	// Unsupported lists arguments that Salt knows and we do not implement. One that is not null fails the state.
	// An entry such as "use_vt=False" also accepts that value, which must be what we do anyway.
	Unsupported []string
	// NoEffect gives, for each of Salt's arguments that cannot affect the outcome here, the reason why.
	NoEffect map[string]string
}
