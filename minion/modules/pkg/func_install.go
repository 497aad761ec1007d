package pkg

import (
	"context"
	"slices"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

type installFunc struct {
	returnsChanges
	named
	fetching
	Version        string        `arg:"version"`
	Sources        value.Value   `arg:"sources"`
	Refresh        *bool         `arg:"refresh"` // unless False it refreshes, since pkg.list_upgrades has left the lists alone
	CacheValidTime time.Duration `arg:"cache_valid_time"`
	IgnoreEpoch    *bool         `arg:"ignore_epoch"`
	OnlyUpgrade    bool          `arg:"only_upgrade"`
	UpdateHolds    bool          `arg:"update_holds"`
	LockTimeout    time.Duration `arg:"lock_timeout"`
}

// Plan differs from pkg.installed in that it upgrades a package which is named with no version.
func (f *installFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	selected := f.selection()
	if f.Version != "" && (selected.Pkgs != nil || f.Sources != nil) {
		return state.Plan{}, arguments.Invalid("version", "it goes with one name; for several, write pkgs=[{NAME: VERSION}]")
	}
	selected.Version, selected.IgnoreEpoch, selected.LockTimeout = f.Version, f.IgnoreEpoch, f.LockTimeout
	in, err := (&installed{
		selection: selected, fetching: f.fetching, Sources: f.Sources,
		Refresh: f.Refresh, CacheValidTime: f.CacheValidTime, UpdateHolds: f.UpdateHolds,
	}).installation(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	isInstalled := func(w want) bool { return in.planner.inventory.packages[w.name].version != "" }
	in.wants = slices.DeleteFunc(in.wants, func(w want) bool { return f.OnlyUpgrade && !isInstalled(w) })
	for i, w := range in.wants {
		if isInstalled(w) && len(w.version.conditions) == 0 {
			in.wants[i].version.latest = true
		}
	}
	f.before = in.planner
	if f.Reinstall {
		f.reinstalled = names(in.wants)
	}
	return in.plan(ctx)
}
