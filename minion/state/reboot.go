package state

import (
	"context"
	"errors"
	"time"

	"kmaster/minion/host"
)

// Reboot is a reboot that a function asks for. It follows the function's steps, and the run goes on after it.
type Reboot struct {
	Delay   time.Duration // before the shutdown
	Timeout time.Duration // from then until the node must be back
	// RecheckGuards says that the state's guards are the cause, so they must hold it back after the boot.
	RecheckGuards bool
}

// RebootChecker is a function that can tell, after its reboot, whether the cause is gone. An error fails the state.
type RebootChecker interface {
	CheckReboot(ctx context.Context, env *Env) error
}

// Conditions is what a state has, besides its arguments, that decides whether it acts.
type Conditions struct {
	Guarded bool // onlyif, unless or creates
	Gated   bool // onchanges, onfail or prereq
	Watches bool // watch or listen
}

// Reboot proposes a reboot as the last work of the state, or says why this run cannot have one.
func (e *Env) Reboot(reboot Reboot) error {
	switch {
	case e.Host.Staged():
		return host.ErrStaged
	case e.MayReboot == nil:
		return errors.New("the node was not rebooted: only a job from a master can do that, and wait for it")
	}
	if err := e.MayReboot(); err != nil {
		return err
	}
	e.reboot = &reboot
	// The step puts all earlier ones on disk, and tells an undo and a dry run of the change. The daemon makes it.
	e.Host.Act(host.Action{UnknownEffects: host.CommandEffects, Run: func(context.Context, *host.Live) (host.Outcome, error) {
		return host.Outcome{}, nil
	}})
	return nil
}

// ProposedReboot returns what Reboot was given, or nil.
func (e *Env) ProposedReboot() *Reboot { return e.reboot }
