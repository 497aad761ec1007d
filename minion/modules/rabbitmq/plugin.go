package rabbitmq

import (
	"context"
	"slices"

	"kmaster/minion/host"
	"kmaster/minion/kit/database"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type plugin struct {
	Name         string
	Enabled      string // one of the constants below
	Dependencies []string
}

const (
	explicitly = "enabled"
	notEnabled = "not_enabled"
	implicitly = "implicit" // for another plugin
)

var pluginsKey = key{kind: "plugins"}

// plugins needs no running broker, since which are enabled is in a file.
func (b broker) plugins(ctx context.Context) ([]plugin, error) {
	return database.Known(b.view, pluginsKey, func() ([]plugin, error) {
		answer, err := decode[struct{ Plugins []plugin }](ctx, b, b.program(pluginControl, "list", "--quiet", "--verbose", "--formatter=json"))
		return answer.Plugins, err
	})
}

// dependsOn reports whether a plugin is another, or needs it.
func dependsOn(all []plugin, name, other string) bool {
	for needed, i := []string{name}, 0; i < len(needed); i++ {
		if needed[i] == other {
			return true
		}
		if p, _ := find(all, func(p plugin) bool { return p.Name == needed[i] }); p != nil {
			needed = append(needed, slices.DeleteFunc(slices.Clone(p.Dependencies), func(d string) bool { return slices.Contains(needed, d) })...)
		}
	}
	return false
}

// switched returns the plugins as they are once one is enabled or disabled.
func switched(all []plugin, name string, on bool) []plugin {
	var chosen []string
	for _, p := range all {
		if on && p.Name == name || p.Enabled == explicitly && (on || !dependsOn(all, p.Name, name)) {
			chosen = append(chosen, p.Name)
		}
	}
	after := slices.Clone(all)
	for i, p := range after {
		switch {
		case slices.Contains(chosen, p.Name):
			after[i].Enabled = explicitly
		case slices.ContainsFunc(chosen, func(c string) bool { return dependsOn(all, c, p.Name) }):
			after[i].Enabled = implicitly
		default:
			after[i].Enabled = notEnabled
		}
	}
	return after
}

type pluginState struct {
	Name string `arg:"name" doc:"The plugin."`
	client

	wanted bool
}

func (s *pluginState) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return s.plan(env, edit.Word("name", s.Name), func(b broker) (state.Plan, error) {
		all, err := b.plugins(ctx)
		if err != nil {
			return state.Plan{}, err
		}
		found, _ := find(all, func(p plugin) bool { return p.Name == s.Name })
		isOn, after := found != nil && found.Enabled != notEnabled, host.Facts{pluginsKey: switched(all, s.Name, s.wanted)}
		switch {
		case s.wanted && found == nil:
			return state.Plan{}, state.Missing("the plugin %s is not installed", s.Name)
		case s.wanted && isOn:
			return state.Plan{Comment: "The plugin " + s.Name + " is enabled"}, nil
		case s.wanted:
			act(env, after, b.program(pluginControl, "enable", s.Name))
			return state.Plan{Comment: "Enable the plugin " + s.Name, Changes: oldAndNew("", s.Name)}, nil
		case isOn:
			act(env, after, b.program(pluginControl, "disable", s.Name))
			return state.Plan{Comment: "Disable the plugin " + s.Name, Changes: oldAndNew(s.Name, "")}, nil
		}
		return state.Plan{Comment: "The plugin " + s.Name + " is disabled"}, nil
	})
}
