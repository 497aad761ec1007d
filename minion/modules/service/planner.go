package service

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

// planner gathers the steps for one unit.
type planner struct {
	env     *state.Env
	name    string // as the state gives it
	unit    systemd.Unit
	status  status
	manager manager
	noBlock bool

	steps  []string
	unsure string
	hasJob bool // a start, stop or restart is proposed, which does the work of a reaction
}

func (n named) planner(ctx context.Context, env *state.Env) (*planner, error) {
	name, err := n.unitName()
	if err != nil {
		return nil, err
	}
	p := &planner{env: env, name: n.Name, noBlock: n.NoBlock, manager: cmp.Or[manager](n.manager, systemdManager{})}
	if p.unit, err = systemd.ReadUnit(env.Host.View, name); err != nil {
		return nil, err
	}
	if n.NoBlock && env.Rechecking {
		p.status.Running, p.status.Stopped = true, true // its job may not have begun, so either may be what was asked for
		return p, nil
	}
	conn, err := p.manager.connect(ctx, env.Host.View)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	p.status, err = conn.status(ctx, p.unit.Name)
	return p, err
}

// plan sums up the steps. If there are none, the comment says that the unit is already in the given condition.
func (p *planner) plan(condition string) state.Plan {
	if len(p.steps) == 0 {
		return state.Plan{Comment: p.name + " is " + condition, Unsure: p.unsure}
	}
	return state.Plan{
		Comment: strings.Join(p.steps, "; "), Changes: report.Changes{p.name: true},
		Unsure: p.unsure, StillReact: !p.hasJob,
	}
}

func (p *planner) key(aspect systemd.Aspect) systemd.Switch {
	return systemd.Switch{Unit: p.unit.Name, Aspect: aspect}
}

// predicted returns what an earlier state of a dry run would have made of a switch, or the daemon's own pending restart or stop.
func (p *planner) predicted(aspect systemd.Aspect) (on, known bool) {
	setting, known := host.Fact[systemd.Setting](p.env.Host.View, p.key(aspect))
	return setting.On, known && (p.env.DryRun || aspect == systemd.Active && p.env.Self.Is(p.unit.Name))
}

func (p *planner) isRunning() bool {
	if p.env.Rechecking && p.unit.RunsOnce() {
		return true // it has run, and systemd has said with what result
	}
	if on, known := p.predicted(systemd.Active); known {
		return on
	}
	return p.status.Running
}

func (p *planner) isStopped() bool {
	if on, known := p.predicted(systemd.Active); known {
		return !on
	}
	return p.status.Stopped
}

// requireUsable fails for a unit that cannot be started or enabled. One that a package may bring passes.
func (p *planner) requireUsable() error {
	switch {
	case len(p.unit.Masks) > 0:
		return fmt.Errorf("%s is masked by %s; use service.unmasked, or set unmask: True", p.unit.Name, p.unit.Masks[0])
	case p.unit.File == "" && !p.status.Running && !p.env.Host.HasUnknownEffects(host.PackageContents):
		return state.Missing("the unit %s does not exist", p.unit.Name)
	}
	return nil
}

// unsureIfMissing marks a plan that rests on there being no such unit.
func (p *planner) unsureIfMissing() {
	if p.unit.File == "" && p.env.UnknownEffects != "" {
		p.unsure = fmt.Sprintf("%s does not exist yet, but %s may bring it", p.unit.Name, p.env.UnknownEffects)
	}
}

func (p *planner) describe(verb string) {
	p.steps = append(p.steps, strings.ToUpper(verb[:1])+verb[1:]+" "+p.name)
}

// proposeSwitch proposes an action that leaves switches on or off.
func (p *planner) proposeSwitch(verb string, keys []systemd.Switch, on bool, undo host.Inverter,
	change func(context.Context, *host.Live, connection) error,
) {
	p.describe(verb)
	record := func(facts host.Facts) {
		for _, key := range keys {
			facts.Assume(key, systemd.Setting{On: on})
		}
	}
	p.env.Host.Act(host.Action{Predict: record, Undo: undo, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		conn, err := p.manager.connect(ctx, live.View)
		if err != nil {
			return host.Outcome{Unchanged: true}, err
		}
		defer conn.Close()
		defer record(live.Facts)
		return p.outcome(change(ctx, live, conn))
	}})
}

// outcome reports a failure as Salt does, with false for the unit.
func (p *planner) outcome(err error) (host.Outcome, error) {
	return host.Outcome{Changes: report.Changes{p.name: err == nil}}, err
}

func (p *planner) proposeJob(job systemd.Job, settle *time.Duration) {
	p.hasJob = true
	if p.env.Self.Is(p.unit.Name) && job != systemd.Reload {
		p.describe(string(job))
		p.env.Note("%s", p.env.Self.Describe(job))
		p.env.Host.Act(p.env.Self.Action(job))
		return
	}
	if p.noBlock {
		p.env.Note("As no_block is set, nothing waits for the result")
	}
	var undo host.Inverter
	if !p.unit.RunsOnce() {
		undo = systemd.InverseOf(job, p.unit.Name, p.status.Was)
	}
	p.proposeSwitch(string(job), []systemd.Switch{p.key(systemd.Active)}, job != systemd.Stop, undo, func(ctx context.Context, live *host.Live, conn connection) error {
		if p.noBlock {
			return conn.Queue(ctx, live.View, job, p.unit.Name)
		}
		return conn.do(ctx, live, job, p.unit.Name, settle)
	})
}

// reportEarlierChange reports a switch that something else in this run has already set as wanted; see systemd.Setting.
func (p *planner) reportEarlierChange(aspect systemd.Aspect, on bool, done string) {
	setting, _ := host.Fact[systemd.Setting](p.env.Host.View, p.key(aspect))
	if setting.Cause == "" || setting.On != on || p.env.Rechecking {
		return
	}
	p.steps = append(p.steps, fmt.Sprintf("%s was %s %s", p.name, done, setting.Cause))
	inverse := host.Inverse{Kind: host.UnitActive, Name: p.unit.Name, Was: systemd.WasOn}
	if on {
		inverse.Was = systemd.WasOff
	}
	if aspect == systemd.AtBoot {
		inverse.Kind = host.UnitAtBoot
	}
	p.env.Host.Act(host.Action{Undo: host.KnownInverses(inverse), Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		live.Assume(p.key(aspect), systemd.Setting{On: on})
		if aspect == systemd.Active && on {
			return p.outcome(p.manager.confirm(ctx, live.View, p.unit.Name))
		}
		return host.Outcome{}, nil
	}})
}
