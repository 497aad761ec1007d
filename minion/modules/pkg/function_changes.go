package pkg

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/shell"
	"kmaster/minion/state"
)

// named is the arguments by which a function that changes packages names them.
type named struct {
	Name     string            `arg:"name"`
	Pkgs     value.Value       `arg:"pkgs"`
	Provider state.Provider    `arg:"provider"`
	Env      shell.Environment `arg:"env"`
}

// selection takes a name with commas for a list, as Salt does.
func (n named) selection() selection {
	s := selection{Name: n.Name, Pkgs: n.Pkgs, running: running{n.Provider, defaultLockTimeout, n.Env}}
	if s.Pkgs == nil && strings.Contains(s.Name, ",") {
		s.Pkgs = value.Strings(strings.Split(s.Name, ","))
	}
	return s
}

// returnsChanges is embedded in a function that returns the old and the new version of each package that it has changed.
type returnsChanges struct {
	before      *planner
	reinstalled []string
}

// Result implements hostfunc.Changer.
func (r *returnsChanges) Result(ctx context.Context, live *host.Live) (value.Value, error) {
	after, err := r.before.provider.installed(ctx, live.View)
	return r.changes(after, installedVersion), err
}

func installedVersion(r record) string { return r.version }

func (r *returnsChanges) changes(after inventory, versionOf func(record) string) *value.Dict {
	before, changes := r.before.inventory, value.NewDict()
	all := slices.AppendSeq(slices.Collect(maps.Keys(before.packages)), maps.Keys(after.packages))
	slices.Sort(all)
	for _, name := range all {
		old, now := versionOf(before.packages[name]), versionOf(after.packages[name])
		if old != now || slices.Contains(r.reinstalled, name) {
			changes.Set(name, value.NewDict("old", old, "new", now))
		}
	}
	return changes
}
