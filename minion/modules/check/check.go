// Package check has the states that wait for a service to be healthy.
//
// A check changes nothing, so it probes while it plans. The engine runs it after the changes that it judges.
package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	web "kmaster/minion/modules/http"
	"kmaster/minion/state"
)

// Definitions lists the check functions.
func Definitions() []state.Definition {
	usual := polling{Timeout: time.Minute, ProbeTimeout: 10 * time.Second, Interval: 500 * time.Millisecond}
	// Unlike System, this reach lets the offline commands find faults in the arguments.
	const reach = state.FilesAndSystem
	traits := state.Traits{Subject: state.Probe, Kind: state.Elsewhere, ReadsOnlyCredentials: true, SelfContained: true}
	ofCommand := traits
	ofCommand.RunsCommand = true
	return []state.Definition{{
		Name: "check.http", Traits: traits, Reach: reach, Unsupported: []string{"verify_ssl=True"},
		Summary: "Waits until a URL gives the expected answer, by default any 2xx. It uses no proxy and follows no redirect.",
		New: func() state.Function {
			return &httpCheck{
				Request: web.Request{Method: "GET"}, Expectation: web.Expectation{MatchType: "string", StatusType: "string"}, polling: usual,
			}
		},
	}, {
		Name: "check.tcp", Traits: traits, Reach: reach, Summary: "Waits until a port accepts a connection.",
		New: func() state.Function { return &tcpCheck{polling: usual} },
	}, {
		Name: "check.command", Traits: ofCommand, Reach: reach, Summary: "Waits until a command exits with 0. A dry run may run it, so it must change nothing.",
		New: func() state.Function { return &commandCheck{polling: usual} },
	}}
}

// waitAfterFailure is how long a check waits in a run that has failed already, perhaps for the same cause.
const waitAfterFailure = 5 * time.Second

// probe asks once, and returns why the service is not healthy.
type probe func(context.Context) error

// polling is the arguments that all checks take.
type polling struct {
	Timeout      time.Duration `arg:"timeout" doc:"Seconds after which the check fails, stable_for included."`
	StableFor    time.Duration `arg:"stable_for" doc:"Seconds for which every probe must pass, if the run has changed anything or a probe has failed."`
	Interval     time.Duration `arg:"interval" doc:"Seconds between probes."`
	ProbeTimeout time.Duration `arg:"probe_timeout" doc:"Seconds to allow each probe."`
}

func (p polling) validate() error {
	switch {
	case p.Timeout == 0:
		return arguments.Invalid("timeout", "a check needs a deadline of more than 0 seconds")
	case p.ProbeTimeout == 0:
		return arguments.Invalid("probe_timeout", "want more than 0 seconds")
	case p.Interval == 0:
		return arguments.Invalid("interval", "want more than 0 seconds")
	case p.StableFor >= p.Timeout:
		return arguments.Invalid("stable_for", "it must be shorter than timeout, which is %s", p.Timeout)
	}
	return nil
}

func (p polling) plan(ctx context.Context, env *state.Env, try probe) (state.Plan, error) {
	err := p.validate()
	switch {
	case err != nil:
		return state.Plan{}, err
	case env.Host.Staged():
		return state.Plan{}, host.ErrStaged
	case env.DryRun && env.AfterChanges:
		return state.Plan{Comment: "Not tried: the apply checks this after its changes"}, nil
	case env.DryRun:
		err = once(ctx, try, min(p.ProbeTimeout, p.Timeout))
	case env.AfterFailure != "" && p.Timeout > p.StableFor+waitAfterFailure:
		p.Timeout = p.StableFor + waitAfterFailure
		if err = p.await(ctx, try, env.AfterChanges); err != nil {
			err = fmt.Errorf("%w (it waited no longer, since %s has failed)", err, env.AfterFailure)
		}
	default:
		err = p.await(ctx, try, env.AfterChanges)
	}
	if err != nil {
		return state.Plan{Failure: "Not healthy: " + err.Error()}, nil //nolint:nilerr // the plan carries it
	}
	return state.Plan{Comment: "Healthy"}, nil
}

var errSlow = errors.New("the probe did not end")

func once(ctx context.Context, try probe, limit time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w within %s", errSlow, limit.Round(time.Millisecond)))
	defer cancel()
	err := try(ctx)
	if deadline, _ := ctx.Deadline(); err != nil && time.Until(deadline) <= 0 {
		<-ctx.Done() // a socket's deadline can pass just before the context's
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// await probes until the service is healthy. One that may be unstable must stay so for StableFor.
func (p polling) await(ctx context.Context, try probe, mayBeUnstable bool) error {
	deadline := time.Now().Add(p.Timeout)
	var cause error
	var healthySince time.Time
	for left := p.Timeout; left > 0; left = time.Until(deadline) {
		pause := p.Interval
		switch err := once(ctx, try, min(p.ProbeTimeout, left)); {
		case err == nil:
			if healthySince.IsZero() {
				healthySince = time.Now()
			}
			toGo := p.StableFor - time.Since(healthySince)
			if !mayBeUnstable || toGo <= 0 {
				return nil
			}
			pause = min(pause, toGo)
		case cause != nil && (ctx.Err() != nil || (errors.Is(err, errSlow) && left < p.ProbeTimeout)):
			// A probe that was cut short says less than the one before it.
		default:
			cause, healthySince, mayBeUnstable = err, time.Time{}, true
		}
		select {
		case <-ctx.Done():
			return errors.Join(context.Cause(ctx), cause)
		case <-time.After(min(pause, time.Until(deadline))):
		}
	}
	if !healthySince.IsZero() {
		return errors.Join(fmt.Errorf("gave up after %s, before it had been stable for %s", p.Timeout, p.StableFor), cause)
	}
	return fmt.Errorf("gave up after %s: %w", p.Timeout, cause)
}
