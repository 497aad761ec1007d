package pkg

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

type infoFunc struct {
	Names    []value.Value  `arg:"*"`
	FailHard bool           `arg:"failhard"`
	Provider state.Provider `arg:"provider"`
}

func (f *infoFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	manager, err := ChooseManager(env.Host.View(), env.Grains, f.Provider)
	if err != nil {
		return nil, err
	}
	globs, err := arguments.Scalars(value.NewList(f.Names...))
	if err != nil {
		return nil, err
	}
	if len(globs) == 0 {
		globs = []string{"*"}
	}
	found, err := manager.provider(true).details(ctx, env.Host.View(), globs)
	if err != nil {
		return nil, err
	}
	installed, described := slices.Sorted(maps.Keys(found)), value.NewDict()
	for _, glob := range globs {
		if f.FailHard && !slices.ContainsFunc(installed, func(name string) bool { return fnmatch.Match(glob, name) }) {
			return nil, fmt.Errorf("no installed package matches %q", glob)
		}
	}
	for _, name := range installed {
		described.Set(name, found[name])
	}
	return described, nil
}
