package kmod

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type absent struct {
	selection
	Persist bool `arg:"persist" doc:"Take them off the list that kmod.present keeps for the boot too."`
	Comment bool `arg:"comment" doc:"False deletes their lines there, instead of making comments of them."`
}

func (a *absent) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	modules, err := a.modules()
	if err != nil {
		return state.Plan{}, err
	}
	unloads, err := planUnload(env, modules)
	if err != nil {
		return state.Plan{}, err
	}
	changes := report.Changes{}
	for _, module := range modules {
		var edited report.Changes
		if a.Persist {
			if edited, err = a.unlist(env, module); err != nil {
				return state.Plan{}, err
			}
		}
		if len(edited) > 0 || slices.Contains(unloads, canonical(module)) {
			changes[module] = "removed"
		}
	}
	if len(changes) == 0 {
		return state.Plan{Comment: "Absent: " + strings.Join(modules, ", ")}, nil
	}
	return state.Plan{Comment: "Remove " + strings.Join(slices.Sorted(maps.Keys(changes)), ", "), Changes: changes}, nil
}

func (a *absent) unlist(env *state.Env, module string) (report.Changes, error) {
	return edit.Lines(env, files.Spec{Path: bootList}, func(text *edit.Text) error {
		for _, line := range text.Lines {
			switch {
			case canonical(strings.TrimSpace(line.Text)) != canonical(module):
			case a.Comment:
				line.Text = "#" + line.Text
			default:
				line.Drop()
			}
		}
		return nil
	})
}

// planUnload proposes to unload those of the modules that are loaded, and returns them.
func planUnload(env *state.Env, modules []string) ([]string, error) {
	if env.Host.Staged() {
		env.Note(stagedNote)
		return nil, nil
	}
	users, err := loadedModules(env.Host.View)
	if err != nil {
		return nil, err
	}
	var loaded []string
	for _, module := range modules {
		module = canonical(module)
		predicted, known := host.Fact[bool](env.Host.View, loadedKey(module))
		if _, listed := users[module]; predicted || listed && !known {
			loaded = append(loaded, module)
		} else if builtIn, err := inKernel(env.Host.View, module); err != nil {
			return nil, err
		} else if builtIn {
			env.Warn(module + " is built into the kernel, and cannot be unloaded")
		}
	}
	order, err := unloadOrder(loaded, users, func(user string) bool {
		loaded, known := host.Fact[bool](env.Host.View, loadedKey(user))
		return known && !loaded
	})
	if err != nil || len(order) == 0 {
		return nil, err
	}
	unload := tool.Action(process.Command{Argv: append([]string{"rmmod", "--"}, order...)})
	unload.Predict = func(facts host.Facts) {
		for _, module := range order {
			facts.Assume(loadedKey(module), false)
		}
	}
	env.Host.Act(unload)
	return order, tool.Require("rmmod")
}

// unloadOrder puts each module after those that use it. It fails if one of those is neither among them nor gone.
func unloadOrder(modules []string, users map[string][]string, gone func(string) bool) (order []string, err error) {
	seen := map[string]bool{}
	var add func(module string)
	add = func(module string) {
		if seen[module] {
			return
		}
		seen[module] = true
		for _, user := range users[module] {
			if slices.Contains(modules, user) {
				add(user)
			} else if !gone(user) {
				err = fmt.Errorf("cannot unload %s: the module %s uses it", module, user)
			}
		}
		order = append(order, module)
	}
	for _, module := range modules {
		add(module)
	}
	return order, err
}
