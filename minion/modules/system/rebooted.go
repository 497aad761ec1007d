package system

import (
	"context"
	"fmt"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type rebooted struct {
	Name       string        `arg:"name" doc:"Only names the state."`
	IfRequired bool          `arg:"if_required" doc:"Reboot if /run/reboot-required exists, or dnf needs-restarting asks for it."`
	Always     bool          `arg:"always" doc:"Reboot whenever the state runs."`
	Timeout    time.Duration `arg:"timeout" doc:"Seconds in which the node must be back."`
}

func (r *rebooted) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := r.validate(env); err != nil {
		return state.Plan{}, err
	}
	switch has := env.Conditions; {
	case r.IfRequired:
		return r.planIfRequired(ctx, env)
	case r.Always, has.Gated && !has.Watches:
		return r.reboot(env, "", false)
	case has.Watches:
		return state.Plan{Comment: "No reboot is needed"}, nil
	}
	return r.reboot(env, "", true)
}

func (r *rebooted) React(_ context.Context, env *state.Env) (state.Plan, error) {
	if err := r.validate(env); err != nil {
		return state.Plan{}, err
	}
	return r.reboot(env, "", false)
}

func (r *rebooted) validate(env *state.Env) error {
	switch err := checkTimeout(r.Timeout); {
	case err != nil:
		return err
	case r.Always && r.IfRequired:
		return arguments.Invalid("always", "give only one of always and if_required")
	case !r.Always && !r.IfRequired && env.Conditions == state.Conditions{}:
		return arguments.Invalid("if_required", "say when to reboot: with if_required: True, watch, onchanges, onlyif or unless, or with always: True on every apply")
	case env.Host.Staged():
		return host.ErrStaged
	}
	return nil
}

func (r *rebooted) planIfRequired(ctx context.Context, env *state.Env) (state.Plan, error) {
	cause, err := whyRequired(ctx, env.Host.View)
	switch {
	case err != nil:
		return state.Plan{}, err
	case cause != "":
		return r.reboot(env, ", since "+cause, false)
	case env.UnknownEffects != "":
		return state.Plan{Comment: "Reboot the node if so", Unsure: env.UnknownEffects + " may call for a reboot"}, nil
	}
	return state.Plan{Comment: "No reboot is needed"}, nil
}

func (r *rebooted) reboot(env *state.Env, why string, recheckGuards bool) (state.Plan, error) {
	plan := state.Plan{Comment: "Reboot the node" + why, Changes: report.Changes{"reboot": true}}
	return plan, env.Reboot(state.Reboot{Timeout: r.Timeout, RecheckGuards: recheckGuards})
}

// CheckReboot implements state.RebootChecker.
func (r *rebooted) CheckReboot(ctx context.Context, env *state.Env) error {
	if !r.IfRequired {
		return nil
	}
	cause, err := whyRequired(ctx, env.Host.View)
	if cause != "" {
		return fmt.Errorf("a reboot is still required, since %s", cause)
	}
	return err
}
