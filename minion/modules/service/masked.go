package service

import (
	"context"
	"fmt"
	"path"
	"slices"

	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// A mask is a link to /dev/null. Proposing it as a file step lets later states of a dry run see it.
type masked struct {
	named
	Runtime bool `arg:"runtime" doc:"Use the mask that lasts only until the next boot."`
}

func (m *masked) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := m.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	at := p.maskPath(m.Runtime)
	if isMask, err := p.isMask(at); err != nil || isMask {
		return p.maskPlan("masked"), err
	}
	if _, err := env.Host.Lstat(at); err == nil {
		return state.Plan{}, fmt.Errorf("cannot mask %s: the mask would replace %s", p.unit.Name, at)
	}
	err = p.changeMask("Mask", host.MakeLink{Path: at, Target: "/dev/null", Owner: host.NoOwner})
	return p.maskPlan("masked"), err
}

type unmasked masked

func (u *unmasked) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := u.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	err = p.unmask(u.Runtime)
	return p.maskPlan("not masked in " + path.Dir(p.maskPath(u.Runtime))), err
}

// maskPlan is plan for a mask, which counts only once systemd has reloaded.
func (p *planner) maskPlan(condition string) state.Plan {
	if len(p.steps) == 0 && p.env.FollowUpPending {
		p.steps = append(p.steps, "Reload systemd for an earlier change")
		p.env.Host.Act(p.manager.reloadAction())
	}
	plan := p.plan(condition)
	plan.FollowUp = len(p.steps) > 0
	return plan
}

// unmasking is the arguments with which other functions remove a mask first.
type unmasking struct {
	Unmask        bool `arg:"unmask" doc:"Remove the unit's lasting mask first."`
	UnmaskRuntime bool `arg:"unmask_runtime" doc:"Remove the unit's mask until the next boot first."`
}

func (u unmasking) unmask(p *planner) error {
	if u.Unmask {
		if err := p.unmask(false); err != nil {
			return err
		}
	}
	if u.UnmaskRuntime {
		return p.unmask(true)
	}
	return nil
}

func (p *planner) maskPath(runtime bool) string {
	if runtime {
		return path.Join(systemd.RuntimeDir, p.unit.Name)
	}
	return path.Join(systemd.ConfigDir, p.unit.Name)
}

// isMask also holds for a mask that a unit file earlier in the search path overrides.
func (p *planner) isMask(at string) (bool, error) {
	target, err := p.env.Host.Resolve(at)
	return target == "/dev/null" || slices.Contains(p.unit.Masks, at), err
}

func (p *planner) unmask(runtime bool) error {
	at := p.maskPath(runtime)
	if isMask, err := p.isMask(at); err != nil || !isMask {
		return err
	}
	return p.changeMask("Unmask", host.Remove{Path: at})
}

func (p *planner) changeMask(verb string, step host.Step) error {
	err := p.env.Host.Propose(step)
	if err != nil {
		return err
	}
	p.steps = append(p.steps, verb+" "+p.name)
	p.env.Host.Act(p.manager.reloadAction())
	p.unit, err = systemd.ReadUnit(p.env.Host.View, p.unit.Name)
	return err
}
