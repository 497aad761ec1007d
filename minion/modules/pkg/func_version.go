package pkg

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
)

type versionFunc struct {
	Names   []value.Value `arg:"*"`
	AsLists bool          `arg:"versions_as_list"`
}

// Read gives one version for one plain name, and else a mapping of them.
func (f *versionFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := installedVersions(ctx, env.Host.View(), env.Grains)
	if err != nil {
		return nil, err
	}
	versionOf := func(name string) value.Value {
		if f.AsLists {
			return value.Strings(strings.FieldsFunc(all[name], func(c rune) bool { return c == ',' }))
		}
		return all[name]
	}
	versions := value.NewDict()
	for _, given := range f.Names {
		name := value.Str(given)
		if !strings.Contains(name, "*") {
			if len(f.Names) == 1 {
				return versionOf(name), nil
			}
			versions.Set(name, versionOf(name))
			continue
		}
		for _, candidate := range slices.Sorted(maps.Keys(all)) {
			if fnmatch.Match(name, candidate) {
				versions.Set(candidate, versionOf(candidate))
			}
		}
	}
	return versions, nil
}

// installedVersions returns the version of each package, as the states so far leave it. A staged node has none.
func installedVersions(ctx context.Context, view host.View, grains *value.Dict) (map[string]string, error) {
	versions := map[string]string{}
	if _, err := view.Stat(dpkgStatus); view.Staged() && host.IsMissing(err) {
		return versions, nil
	}
	manager, err := ChooseManager(view, grains, "")
	if err != nil {
		return nil, err
	}
	inv, err := currentInventory(ctx, view, manager)
	for name, have := range inv.packages {
		if have.version != "" {
			versions[name] = have.version
		}
	}
	return versions, err
}
