package pkg

import (
	"context"
	"fmt"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type latestVersionFunc struct {
	Names         []value.Value `arg:"*"`
	ShowInstalled bool          `arg:"show_installed"`
	listsQuery
}

// Read gives one version for one name, and else a mapping of them.
func (f *latestVersionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	if len(f.Names) == 0 {
		return "", nil
	}
	wanted := make([]string, len(f.Names))
	for i, name := range f.Names {
		wanted[i] = value.Str(name)
		if !validName.MatchString(wanted[i]) {
			return nil, fmt.Errorf("%q is not the name of a package", wanted[i])
		}
	}
	versions := value.NewDict()
	err := f.ask(ctx, env, func(_ Manager, p provider, inv inventory) error {
		offers, err := p.offers(ctx, env.Host.View(), wanted, f.fetching)
		for _, name := range wanted {
			have, version := inv.packages[inv.key(name)].version, offers[inv.key(name)].candidate
			if have != "" && !f.ShowInstalled && p.compare(version, have) <= 0 {
				version = ""
			}
			versions.Set(name, version)
		}
		return err
	})
	if len(wanted) == 1 {
		return versions.Get(wanted[0]), err
	}
	return versions, err
}

type upgradeAvailableFunc struct {
	Name string `arg:"name,required"`
	listsQuery
}

func (f *upgradeAvailableFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	version, err := (&latestVersionFunc{Names: []value.Value{f.Name}, listsQuery: f.listsQuery}).Read(ctx, env)
	return value.Truth(version), err
}
