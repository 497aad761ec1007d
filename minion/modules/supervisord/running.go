package supervisord

import (
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type running struct {
	program
	Restart *bool `arg:"restart" doc:"True restarts it on every run, and False not even when a watched state changes."`
	Update  bool  `arg:"update" doc:"First have Supervisor take up its changed configuration, which restarts every program that this concerns."`
}

func (r *running) restarts() bool { return r.Restart != nil && *r.Restart }

// Kind implements state.Classified.
func (r *running) Kind() state.Kind {
	if r.restarts() {
		return state.Acts
	}
	return state.Describes
}

func (r *running) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return tool.OrUnsure(r.plan(ctx, env, r.restarts() && !env.Drift))
}

// React implements state.Reactor.
func (r *running) React(ctx context.Context, env *state.Env) (state.Plan, error) {
	return tool.OrUnsure(r.plan(ctx, env, r.Restart == nil || *r.Restart))
}

func (r *running) group() string {
	group, _, _ := strings.Cut(r.Name, ":")
	return group
}

// updatedKey is the key of the fact that a dry run has left out an update, with the groups that it starts anew.
type updatedKey string

func (r *running) plan(ctx context.Context, env *state.Env, restart bool) (state.Plan, error) {
	control, own, err := r.look(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	var plan state.Plan
	var steps []string
	var load []string // the arguments that make supervisord take up its configuration
	var changed map[string]string
	if earlier, updated := host.Fact[map[string]string](env.Host.View, updatedKey(control.Key())); updated {
		if earlier[r.group()] != "" {
			plan.Unsure = "an earlier update may start it"
		}
	} else if r.Update || len(own) == 0 {
		if changed, err = reread(ctx, env.Host.View, control); err != nil {
			return state.Plan{}, err
		}
	}
	if (r.Update || len(own) == 0) && r.configurationIsPending(env) {
		plan.Unsure = "Supervisor cannot read its new configuration yet"
	}
	switch {
	case r.Update && len(changed) > 0:
		load, steps = []string{"update"}, []string{"update Supervisor"}
	case len(own) == 0 && changed[r.group()] == "available":
		load, steps = []string{"add", r.group()}, []string{"add " + r.Name}
	}
	if len(own) == 0 && changed[r.group()] == "" && plan.Unsure == "" {
		return state.Plan{}, state.Missing("Supervisor's configuration has no program or group %s", r.Name)
	}
	renewed := load != nil && changed[r.group()] != ""
	restart = restart && !renewed && len(names(own, notOff)) > 0
	starts := renewed || len(own) == 0 || slices.ContainsFunc(own, func(one process) bool { return one.state != isRunning && one.state != isStarting })
	switch {
	case restart:
		steps = append(steps, "restart "+r.Name)
	case starts:
		steps = append(steps, "start "+r.Name)
	}
	plan.Comment = r.Name + " is running"
	if len(steps) == 0 && len(names(own, notRunning)) == 0 {
		return plan, nil
	}
	if len(steps) == 0 && env.DryRun {
		plan.Unsure = "it is still starting"
		return plan, nil
	}
	if len(steps) > 0 {
		said := strings.Join(steps, ", and ")
		plan.Comment = strings.ToUpper(said[:1]) + said[1:]
		plan.Changes = report.Changes{r.Name: plan.Comment}
	}
	// Processes that were up already still have their old files.
	plan.StillReact = !restart && !renewed && len(names(own, notOff)) > 0
	env.Host.Act(host.Action{
		Harmless: len(steps) == 0,
		Predict: func(facts host.Facts) {
			predict(control, own, isRunning)(facts)
			if r.Update && load != nil {
				facts.Assume(updatedKey(control.Key()), changed)
			}
		},
		Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
			return host.Outcome{Unchanged: len(steps) == 0}, r.bringUp(ctx, live, control, load, restart)
		},
	})
	return plan, nil
}

// configurationIsPending reports whether a dry run has left out a change where Supervisor's configuration usually is.
func (r *running) configurationIsPending(env *state.Env) bool {
	places := []string{"/etc/supervisor", "/etc/supervisord.d", "/etc/supervisord.conf"}
	if path.IsAbs(r.ConfFile) {
		places = append(places, path.Dir(r.ConfFile))
	}
	if env.Required != nil {
		for required := range env.Required {
			if path.IsAbs(required.Name) && slices.Contains([]string{".conf", ".ini"}, path.Ext(required.Name)) {
				places = append(places, required.Name)
			}
		}
	}
	return env.DryRun && (env.UnknownEffects != "" || slices.ContainsFunc(places, env.Host.Pending))
}

var rereadLine = regexp.MustCompile(`(?m)^(\S+): (available|changed|disappeared)$`)

// reread returns how each group's configuration differs from what runs. It touches no process.
func reread(ctx context.Context, view host.View, control tool.Program) (map[string]string, error) {
	output, err := control.Output(ctx, view, "reread")
	if err == nil && strings.HasPrefix(output, "ERROR") { // older releases exit with 0
		err = errors.New(strings.TrimSpace(output))
	}
	changed := map[string]string{}
	for _, found := range rereadLine.FindAllStringSubmatch(output, -1) {
		changed[found[1]] = found[2]
	}
	return changed, err
}

// bringUp judges a start by the status that follows, since supervisorctl's exit codes differ between releases.
func (r *running) bringUp(ctx context.Context, live *host.Live, control tool.Program, load []string, restart bool) error {
	if load != nil {
		if err := control.Change(ctx, live, load...); err != nil {
			return err
		}
	}
	own, err := r.settled(ctx, live, control)
	if up := names(own, notOff); err == nil && restart && len(up) > 0 {
		own, err = r.stop(ctx, live, control, up)
	}
	var refusal error
	if off := names(own, process.isOff); err == nil && len(off) > 0 {
		refusal = control.Change(ctx, live, append([]string{"start"}, off...)...)
		own, err = r.settled(ctx, live, control)
	}
	if err != nil {
		return err
	}
	for _, one := range own {
		if notRunning(one) {
			return errors.Join(fmt.Errorf("%s does not stay up; it is %s: %s", one.name, one.state, one.reason), refusal)
		}
	}
	if len(own) == 0 {
		return fmt.Errorf("supervisord has no program or group %s", r.Name)
	}
	return nil
}
