package engine

import (
	"errors"
	"slices"

	"kmaster/minion/state"
	"kmaster/minion/store/journal"
)

// This file stops a run for a reboot. The caller reboots, and resume.go goes on.

// Reboots is how a run deals with them. In the zero value, a state that asks for one fails.
type Reboots struct {
	// Allowed says that the caller reboots the node if the result asks for it, and then goes on with the run.
	Allowed bool
	// Refusal says why not, if there is more to say than that the run has no daemon.
	Refusal string
	// BootID tells one boot from the next. It may be nil.
	BootID func() string
	// Shutdown is nil unless the caller goes on with a run that a shutdown has stopped.
	Shutdown Shutdown
	// Resume is set after the boot.
	Resume *Checkpoint
}

// Shutdown tells of a shutdown that no state has asked the engine for, as after `systemctl reboot`.
type Shutdown interface {
	// Begun is asked after each state, and need only look closely if that has run a command.
	Begun(afterCommand bool) bool
	// Scheduled reports whether the run has scheduled one.
	Scheduled() bool
}

// Stop is a run that has stopped for a reboot.
type Stop struct {
	Asked    *state.Reboot // by the last state; nil if the node is shutting down by other means
	Finished []Finished    // all states so far, those before an earlier reboot included
}

var errRebootNotLast = errors.New("a reboot must be the last thing that a state does, so move what follows it to a state of its own")

// mayReboot says why a state of this run cannot reboot the node. A dry run says what the apply would.
func (r *run) mayReboot() error {
	why := "only a job from a master can do that and go on afterwards. Reboot it yourself, and apply again"
	switch {
	case r.Mode == Preview, r.Mode == CheckDrift:
		return nil
	case r.Mode == RepairDrift:
		why = "drift repair never does that. Run an apply"
	case r.Reboots.Refusal != "":
		why = r.Reboots.Refusal
	case r.Reboots.Allowed:
		return nil
	}
	return errors.New("the node needs a reboot, and " + why)
}

func (t *task) conditions() state.Conditions {
	return state.Conditions{
		Guarded: t.hasCommandGuard() || len(t.options.Creates) > 0, Gated: t.isGated(),
		Watches: t.listenerOf != nil || t.has(watch, watchAny, listen),
	}
}

// stopForReboot follows a task that has just finished.
func (r *run) stopForReboot(t *task) {
	switch {
	case t.result == nil:
	case t.reboot != nil && t.result.succeeded():
		r.stop = &Stop{Asked: t.reboot}
	case r.Reboots.Shutdown == nil || r.stopped || r.stop != nil:
	case r.Reboots.Shutdown.Begun(t.result.acts && (t.Subject == state.Call || t.RunsCommand())) && r.unfinished():
		r.stop = &Stop{}
	}
}

// stopBeforeChecks leaves the health checks for after a reboot that the run has scheduled.
func (r *run) stopBeforeChecks() {
	waits := func(t *task) bool { return t.result == nil && t.runsLast() }
	if r.Reboots.Shutdown != nil && r.stop == nil && !r.stopped && slices.ContainsFunc(r.tasks, waits) && r.Reboots.Shutdown.Scheduled() {
		r.stop = &Stop{}
	}
}

// noteBoot records in which boot a reboot became pending, since any later boot settles it.
func (r *run) noteBoot(t *task) {
	if t.Reboots && r.Reboots.BootID != nil && !r.Mode.IsDry() {
		r.Journal.NoteBoot(t.reactor(), r.Reboots.BootID())
	}
}

// isRebootedSince reports whether a task's pending reaction is a reboot that the node has had.
func (r *run) isRebootedSince(t *task, reactor journal.Reactor) bool {
	if !t.Reboots || r.Reboots.BootID == nil {
		return false
	}
	then, now := r.Journal.BootOf(reactor), r.Reboots.BootID()
	return then != "" && now != "" && then != now
}

// noteBootOfPending covers the reboots that an undo or an apply of other SLS has left pending.
func (r *run) noteBootOfPending() {
	for _, tasks := range [][]*task{r.tasks, r.listeners} {
		for _, t := range tasks {
			if len(t.pendingCauses) > 0 {
				r.noteBoot(t)
			}
		}
	}
}
