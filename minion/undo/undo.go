package undo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/minion/host"
	"kmaster/minion/store"
	"kmaster/minion/store/journal"
	"kmaster/minion/system/systemd"
)

// Options configures one undo.
type Options struct {
	Dir     string           // the record
	Job     string           // its ID, as the journal has it
	Copies  string           // the folder for what is overwritten and may not be the job's
	Journal *journal.Journal // whose holder has the run lock
	Self    *systemd.Self    // nil unless the daemon runs in a unit

	Restored func() error // takes the minion's own records of the files back, once all of those are
}

// undoer is the state of one call to Run.
type undoer struct {
	Options
	*history
	progress *progress
	machine  *host.Host
	paths    []*restoration
	outcome  report.Node

	reloads     bool // whether systemd has to read its units again
	filesFailed bool
	postponed   []journal.Reactor // reactions that are left to the next apply
	reacted     map[journal.Reactor]bool
}

// Run takes back the run recorded in a folder, and returns what it did: rolled-back, or failed if something could not
// be restored. Called again, it finishes an undo that was cut short, or repeats the outcome of one that was not.
func Run(ctx context.Context, options Options) (report.Node, error) {
	u := &undoer{Options: options, reacted: map[journal.Reactor]bool{}, outcome: report.Node{Status: report.NodeRolledBack}}
	var err error
	if u.history, err = readHistory(u.Dir); err != nil {
		return u.outcome, err
	}
	if u.header.Version == 0 && u.damage == nil { // the run changed nothing
		u.Journal.UndoHotfix(u.Job)
		return u.outcome, errors.Join(u.Restored(), u.Journal.Close())
	}
	if u.progress, err = readProgress(u.Dir); err != nil {
		return u.outcome, err
	}
	resumed := u.progress != nil
	if !resumed {
		u.progress = &progress{}
	} else if u.progress.Outcome != nil {
		return *u.progress.Outcome, nil
	}
	if u.machine, err = host.New("", u.Journal); err != nil {
		return u.outcome, err
	}
	u.inspectPaths(resumed)
	u.fail(u.progress.write(u.Dir)) // a node that cannot write this still needs its services back
	u.restoreAll(ctx)
	if ctx.Err() != nil {
		return u.outcome, errors.Join(context.Cause(ctx), u.Journal.Close())
	}
	u.restoreJournal()
	u.progress.Outcome = &u.outcome
	u.fail(u.progress.write(u.Dir))
	return u.outcome, nil
}

func (u *undoer) restoreAll(ctx context.Context) {
	if u.damage != nil {
		u.fail(fmt.Errorf("%s is damaged (%w), so part of the job may remain; apply the revision that the node should have",
			store.UndoLog.In(u.Dir), u.damage))
	}
	for _, file := range u.header.Secrets {
		u.Journal.NoteSecret(file)
	}
	settings := firstSettings(u.settings)
	u.revertSettings(ctx, settings)
	if ctx.Err() != nil {
		return
	}
	u.keepCopies()
	u.restoreFiles(ctx)
	u.restartUnits(ctx, settings)
	for _, acting := range u.irreversible {
		if !acting.Reacts {
			u.warn("%s (%s) cannot be undone", acting.ID, acting.Function)
			continue
		}
		// It was written for the job's files, and may do harm with the old ones. So it is left to the next apply.
		u.postponed = append(u.postponed, acting.Reactor)
		u.warn("%s (%s) cannot be undone, and has not been run for the restored files: the next apply runs it", acting.ID, acting.Function)
	}
}

// restoreJournal drops the pending reactions and secrets that came with the job's files, unless some of those remain.
// What was pending before the job is pending again, except for a unit that has just been restarted.
func (u *undoer) restoreJournal() {
	restored := !u.filesFailed && u.damage == nil
	u.restoreBacklog(restored)
	if restored {
		u.Journal.UndoHotfix(u.Job)
		u.withdrawReactions()
		u.forgetSecrets()
		u.fail(u.Restored())
	}
	for _, reaction := range u.header.Pending {
		if !u.reacted[reaction.Reactor] {
			u.Journal.AddPending(reaction)
		}
	}
	for _, reactor := range u.postponed {
		u.Journal.AddPending(journal.PendingReaction{Reactor: reactor, Cause: "what was restored"})
	}
	u.fail(u.Journal.Close())
}

// restoreBacklog keeps the job's changes that remain, or that a service may have loaded, for the SLS that it did not have.
func (u *undoer) restoreBacklog(restored bool) {
	if u.header.Version == 0 {
		return
	}
	all, irreversible := !restored || u.header.Boot != bootID(), map[journal.State]bool{}
	for _, acting := range u.irreversible {
		irreversible[journal.State{Module: acting.Module, ID: acting.ID}] = true
	}
	u.Journal.RestoreBacklog(u.header.Backlog, u.Job, func(state journal.State) bool {
		return all || irreversible[journal.State{Module: state.Module, ID: state.ID}]
	})
}

// withdrawReactions keeps those that a repair or another run has added since. After a reboot it keeps the job's own too:
// a service that the job never got to restart has then started with the job's files.
func (u *undoer) withdrawReactions() {
	reactions := u.Journal.PendingReactions()
	if u.leftPending != nil {
		reactions = *u.leftPending
	}
	rebooted, warned := u.header.Boot != bootID(), map[journal.Reactor]bool{}
	for _, reaction := range reactions {
		switch reactor := reaction.Reactor; {
		case !rebooted || u.reacted[reactor]:
			u.Journal.Withdraw(reaction)
		case !warned[reactor]:
			warned[reactor], u.postponed = true, append(u.postponed, reactor)
			u.warn("%s (%s) may have loaded the job's files when the node rebooted: the next apply runs its reaction", reactor.ID, reactor.Module)
		}
	}
}

// forgetSecrets passes over a file whose content the job did not change: it was only found to hold a secret, and still does.
func (u *undoer) forgetSecrets() {
	for _, file := range u.Journal.Secrets() {
		at, recorded := u.index[u.header.Root+quotedPath(file)]
		if _, before := slices.BinarySearch(u.header.Secrets, file); before || !recorded {
			continue
		}
		if r := u.paths[at]; !r.original.Exists || !r.found.sameContent(r.original) {
			u.Journal.ForgetSecret(file)
		}
	}
}

// note adds what was done, or could not be, as a state.
func (u *undoer) note(kind, subject, done string, err error) {
	state := report.State{ID: subject, Function: "undo." + kind, Name: subject, Status: report.Changed, Comment: done}
	if err != nil {
		state.Status, state.Comment, u.outcome.Status = report.Failed, done+": "+err.Error(), report.NodeFailed
	}
	u.outcome.States = append(u.outcome.States, state)
}

func (u *undoer) warn(format string, args ...any) {
	u.outcome.Warnings = append(u.outcome.Warnings, diag.Problem{Message: fmt.Sprintf(format, args...)})
}

func (u *undoer) fail(err error) {
	if err != nil {
		u.outcome.Status, u.outcome.Errors = report.NodeFailed, append(u.outcome.Errors, diag.From(err)...)
	}
}
