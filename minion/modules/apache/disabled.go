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

type disabled struct {
	Name  string `arg:"name" doc:"Its name in the folder of those that are enabled, with or without the suffix."`
	Force bool   `arg:"force" doc:"Disable a module even if Debian's own configuration needs it."`
	kind  kind
}

// essential is the modules for which a2dismod wants a confirmation.
var essential = strings.Fields("alias auth_basic authn_file authz_host authz_user autoindex deflate dir env filter logio mime negotiation setenvif unixd version watchdog")

func (d *disabled) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	k := d.kind
	name, err := k.find(env, d.Name)
	if err != nil {
		return state.Plan{}, err
	}
	links := []string{k.enabled(name + k.suffix)}
	linked, err := isLink(env.Host.View, links[0])
	if err != nil || !linked {
		return state.Plan{Comment: fmt.Sprintf("The %s %s is disabled", k.noun, name), Unsure: env.MayCreate(links[0])}, err
	}
	if k == module {
		if err := d.checkUnneeded(env.Host.View, name); err != nil {
			return state.Plan{}, err
		}
		if linked, err := isLink(env.Host.View, k.enabled(name+".conf")); err != nil {
			return state.Plan{}, err
		} else if linked {
			links = append([]string{k.enabled(name + ".conf")}, links...)
		}
	}
	for _, link := range links {
		if err := env.Host.Propose(host.Remove{Path: link}); err != nil {
			return state.Plan{}, err
		}
	}
	return state.Plan{Comment: "Disable " + name, Changes: report.Changes{"old": d.Name, "new": nil}}, k.record(env, name, "disabled")
}

func (d *disabled) checkUnneeded(view host.View, name string) error {
	if !exists(view, module.enabled(name+module.suffix)) {
		return nil // its package is gone
	}
	if slices.Contains(essential, name) && !d.Force {
		return fmt.Errorf("the default configuration needs the module %s; set force: True to disable it", name)
	}
	names, err := view.ReadDir(module.enabledFolder())
	var dependents []string
	for _, file := range names {
		if other, isModule := strings.CutSuffix(file, module.suffix); isModule {
			needed, err := related(view, module.enabled(file), "Depends")
			if err != nil && !host.IsMissing(err) {
				return err
			} else if slices.Contains(needed, name) {
				dependents = append(dependents, other)
			}
		}
	}
	if len(dependents) > 0 {
		return fmt.Errorf("these modules need %s, and must be disabled first: %s", name, strings.Join(dependents, ", "))
	}
	return err
}
