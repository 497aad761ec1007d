package apache

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type enabled struct {
	Name string `arg:"name" doc:"Its name in the folder of those that are available, with or without the suffix."`
	kind kind
}

func (e *enabled) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	name, err := e.kind.find(env, e.Name)
	if err != nil {
		return state.Plan{}, err
	}
	added, err := e.enable(env, name, nil)
	if err != nil || len(added) == 0 {
		return state.Plan{Comment: fmt.Sprintf("The %s %s is enabled", e.kind.noun, name)}, err
	}
	return state.Plan{Comment: "Enable " + strings.Join(added, ", "), Changes: report.Changes{"old": nil, "new": e.Name}}, nil
}

// enable returns all that it enables, dependencies first. dependents is the modules that wait for this one.
func (e *enabled) enable(env *state.Env, name string, dependents []string) (added []string, err error) {
	k, view := e.kind, env.Host.View
	if k == module && name == "cgi" && !exists(view, k.enabled("cgi.load")) &&
		(exists(view, k.enabled("mpm_event.load")) || exists(view, k.enabled("mpm_worker.load"))) {
		name = "cgid" // the one that works with threads
	}
	file := name + k.suffix
	if linked, err := isLink(view, k.enabled(file)); err != nil || linked && exists(view, k.enabled(file)) || slices.Contains(dependents, name) {
		return nil, err
	}
	if !exists(view, k.available(file)) {
		return nil, state.Missing("the %s %s does not exist: there is no %s", k.noun, name, k.available(file))
	}
	needed, err := related(view, k.available(file), "Depends")
	if err != nil {
		return nil, err
	}
	for _, other := range needed {
		if other, err = module.item(view, other); err != nil {
			return nil, fmt.Errorf("%s names a dependency that is no module", k.available(file))
		} else if k == module {
			more, err := e.enable(env, other, append(dependents, name))
			if err != nil {
				return nil, err
			}
			added = append(added, more...)
		} else if !exists(view, module.enabled(other+module.suffix)) {
			return nil, state.Missing("the %s %s needs the module %s, which is not enabled", k.noun, name, other)
		}
	}
	if k == module {
		if err := e.prepareModule(env, name); err != nil {
			return nil, err
		}
	}
	if err := k.link(env, file); err != nil {
		return nil, err
	}
	return append(added, name), k.record(env, name, "enabled")
}

// prepareModule checks for conflicts, and links the module's own settings.
func (e *enabled) prepareModule(env *state.Env, name string) error {
	view, settings := env.Host.View, name+".conf"
	conflicts, err := related(view, module.available(name+module.suffix), "Conflicts")
	if err != nil {
		return err
	}
	for _, other := range conflicts {
		if exists(view, module.enabled(other+module.suffix)) {
			return fmt.Errorf("the module %s conflicts with %s; disable that first", name, other)
		}
	}
	if exists(view, module.available(settings)) && !exists(view, module.enabled(settings)) {
		return module.link(env, settings)
	}
	return nil
}

func (k kind) link(env *state.Env, file string) error {
	return env.Host.Propose(host.MakeLink{Path: k.enabled(file), Target: "../" + k.folder + "-available/" + file, Owner: host.NoOwner})
}
