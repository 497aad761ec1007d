package undo

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/base/diag"
	"kmaster/minion/host"
	"kmaster/minion/store/journal"
	"kmaster/minion/system/systemd"
)

// Options is the setting of one undo.
type Options struct {
	Dir     string           // the record
	Job     string           // its ID, as the journal has it
	Copies  string           // the folder for what is overwritten and may not be the job's
	Journal *journal.Journal // whose holder has the run lock
	Self    *systemd.Self    // nil unless the daemon runs in a unit

	Restored func() error // takes the minion's own records of the files back, once all of those are
}

// undoing is the progress of one call to Run.
type undoing struct {
	Options
	*history
	progress *progress
	machine  *host.Host
	paths    []*restoration
	outcome  report.Node

	reloads     bool // systemd has to read its units again
	filesFailed bool
	owes        []journal.Reactor // reactions that are left to the next apply
	paid        map[journal.Reactor]bool
}

// Run takes back the run recorded in a folder, and returns what it did: rolled-back, or failed if something could not
// be restored. Called again, it finishes an undo that was cut short, or repeats the outcome of one that was not.
func Run(ctx context.Context, options Options) (report.Node, error) {
	u := &undoing{Options: options, paid: map[journal.Reactor]bool{}, outcome: report.Node{Status: report.NodeRolledBack}}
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
	u.survey(resumed)
	u.fail(u.progress.write(u.Dir)) // a node that cannot write this still needs its services back
	u.takeBack(ctx)
	if ctx.Err() != nil {
		return u.outcome, errors.Join(context.Cause(ctx), u.Journal.Close())
	}
	u.settleJournal()
	u.progress.Outcome = &u.outcome
	u.fail(u.progress.write(u.Dir))
	return u.outcome, nil
}

func (u *undoing) takeBack(ctx context.Context) {
	if u.damage != nil {
		u.fail(fmt.Errorf("%s is damaged (%w), so part of the job may remain; apply the revision that the node should have",
			filepath.Join(u.Dir, logFile), u.damage))
	}
	for _, file := range u.header.Secrets {
		u.Journal.NoteSecret(file)
	}
	settings := firstSettings(u.settings)
	u.unwind(ctx, settings)
	if ctx.Err() != nil {
		return
	}
	u.keepCopies()
	u.restoreFiles(ctx)
	u.resume(ctx, settings)
	for _, author := range u.lasting {
		if !author.Reacts {
			u.warn("%s (%s) cannot be undone", author.ID, author.Function)
			continue
		}
		// It was written for the job's files, and may do harm with the old ones. The tree that comes next knows better.
		u.owes = append(u.owes, author.Reactor)
		u.warn("%s (%s) cannot be undone, and has not been run for the restored files: the next apply runs it", author.ID, author.Function)
	}
}

// settleJournal drops the debts and secrets that came with the job's files, unless some of those remain.
// What was owed before the job is owed again, except to a unit that has just been restarted.
func (u *undoing) settleJournal() {
	restored := !u.filesFailed && u.damage == nil
	u.restoreBacklog(restored)
	if restored {
		u.Journal.UndoHotfix(u.Job)
		u.withdrawDebts()
		u.forgetSecrets()
		u.fail(u.Restored())
	}
	for _, debt := range u.header.Debts {
		if !u.paid[debt.Reactor] {
			u.Journal.AddPending(debt)
		}
	}
	for _, reactor := range u.owes {
		u.Journal.AddPending(journal.PendingReaction{Reactor: reactor, Cause: "what was restored"})
	}
	u.fail(u.Journal.Close())
}

// restoreBacklog keeps the job's changes that remain, or that a service may have loaded, for the SLS that it did not have.
func (u *undoing) restoreBacklog(restored bool) {
	if u.header.Version == 0 {
		return
	}
	all, lasting := !restored || u.header.Boot != bootID(), map[journal.State]bool{}
	for _, author := range u.lasting {
		lasting[journal.State{Module: author.Module, ID: author.ID}] = true
	}
	u.Journal.RestoreBacklog(u.header.Backlog, u.Job, func(state journal.State) bool {
		return all || lasting[journal.State{Module: state.Module, ID: state.ID}]
	})
}

// withdrawDebts spares what a repair or another run has come to owe since. After a reboot it spares the job's own too:
// a service that the job never got to restart has then started with the job's files.
func (u *undoing) withdrawDebts() {
	debts := u.Journal.PendingReactions()
	if u.leftOwed != nil {
		debts = *u.leftOwed
	}
	rebooted, warned := u.header.Boot != bootID(), map[journal.Reactor]bool{}
	for _, debt := range debts {
		switch reactor := debt.Reactor; {
		case !rebooted || u.paid[reactor]:
			u.Journal.Withdraw(debt)
		case !warned[reactor]:
			warned[reactor], u.owes = true, append(u.owes, reactor)
			u.warn("%s (%s) may have loaded the job's files when the node rebooted: the next apply runs its reaction", reactor.ID, reactor.Module)
		}
	}
}

// forgetSecrets spares a file whose content the job did not change: it was only found to hold a secret, and still does.
func (u *undoing) forgetSecrets() {
	for _, file := range u.Journal.Secrets() {
		at, recorded := u.index[u.header.Root+name(file)]
		if _, before := slices.BinarySearch(u.header.Secrets, file); before || !recorded {
			continue
		}
		if r := u.paths[at]; !r.original.Exists || !r.found.sameSubstance(r.original) {
			u.Journal.ForgetSecret(file)
		}
	}
}

// note adds what was done, or could not be, as a state.
func (u *undoing) note(kind, subject, done string, err error) {
	state := report.State{ID: subject, Function: "undo." + kind, Name: subject, Status: report.Changed, Comment: done}
	if err != nil {
		state.Status, state.Comment, u.outcome.Status = report.Failed, done+": "+err.Error(), report.NodeFailed
	}
	u.outcome.States = append(u.outcome.States, state)
}

func (u *undoing) warn(format string, args ...any) {
	u.outcome.Warnings = append(u.outcome.Warnings, diag.Problem{Message: fmt.Sprintf(format, args...)})
}

func (u *undoing) fail(err error) {
	if err != nil {
		u.outcome.Status, u.outcome.Errors = report.NodeFailed, append(u.outcome.Errors, diag.From(err)...)
	}
}
