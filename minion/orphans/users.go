package orphans

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/minion/engine"
	"kmaster/minion/host"
	"kmaster/minion/system/process"
	"kmaster/minion/system/systemd"
)

// This file finds who else has a use for an orphan: a package, systemd, or a state that watched it.

const (
	dpkgLists = "/var/lib/dpkg/info"
	rpm       = "/usr/bin/rpm"
)

// packagedAmong returns the paths that an installed package lists as its own.
func packagedAmong(ctx context.Context, view host.View, orphans []entry) (map[string]bool, error) {
	packaged := map[string]bool{}
	if len(orphans) == 0 {
		return packaged, nil
	}
	for _, e := range orphans {
		packaged[e.Path] = false
	}
	if err := markDebian(view, packaged); err != nil {
		return nil, fmt.Errorf("cannot tell which files belong to packages: %w", err)
	}
	if _, err := view.Stat(rpm); host.IsMissing(err) || view.Staged() {
		return packaged, nil
	}
	for _, e := range orphans {
		result, err := view.Query(ctx, process.Command{Argv: []string{rpm, "--query", "--file", e.Path}})
		if err != nil {
			return nil, fmt.Errorf("cannot tell which files belong to packages: %w", err)
		}
		packaged[e.Path] = packaged[e.Path] || result.Code == 0
	}
	return packaged, nil
}

func markDebian(view host.View, packaged map[string]bool) error {
	names, err := view.ReadDir(dpkgLists)
	if err != nil && !host.IsMissing(err) {
		return err
	}
	for _, name := range names {
		if path.Ext(name) != ".list" {
			continue
		}
		list, err := view.ReadFile(path.Join(dpkgLists, name))
		if err != nil {
			return err
		}
		for listed := range strings.SplitSeq(list, "\n") {
			for _, spelling := range []string{listed, "/usr" + listed} { // /lib and /bin are links into /usr
				if _, asked := packaged[spelling]; asked {
					packaged[spelling] = true
				}
			}
		}
	}
	return nil
}

// unitAt returns the name of the unit that a path defines or enables, or "".
func unitAt(name string) string {
	if unit, _ := systemd.UnitName(path.Base(name)); unit == path.Base(name) && strings.Contains(name, "/systemd/system") {
		return unit
	}
	return ""
}

// whyUnitStays keeps the file of a running unit, without which systemd could no longer stop it properly.
// It names no unit, as the path may be made from a secret.
func whyUnitStays(ctx context.Context, view host.View, name string) string {
	unit := unitAt(name)
	if unit == "" || view.Staged() {
		return ""
	}
	manager, err := systemd.Connect(ctx, view)
	inUse := false
	if err == nil {
		defer manager.Close()
		inUse, err = manager.InUse(ctx, unit)
	}
	switch {
	case err != nil:
		return "systemd does not say whether its unit runs"
	case inUse:
		return "its unit still runs; stop that first, as with service.dead"
	}
	return ""
}

// watcher is a state that reacts to whatever matches a glob.
type watcher struct{ id, pattern string }

func (r *Tracker) globWatchers() (watchers []watcher) {
	for _, used := range r.dependencies {
		chunk := used.Chunk
		for _, pattern := range engine.Watched(chunk) {
			if !strings.ContainsAny(pattern, "*?[") {
				continue
			}
			id := chunk.ID
			if chunk.Sensitive {
				id = r.Renderer.Scrub(id)
			}
			watchers = append(watchers, watcher{id, pattern})
		}
	}
	return watchers
}

// pruneWarnings warns of what goes on using a pruned path.
func pruneWarnings(e entry, watchers []watcher) (warnings diag.List) {
	if e.Mode.IsDir() {
		return nil
	}
	warn := func(text string) {
		warnings = append(warnings, diag.Problem{Message: "pruning " + cmp.Or(e.Shown, e.Path) + " " + text})
	}
	ids := slices.Clone(e.Watchers)
	for _, w := range watchers {
		if fnmatch.Match(w.pattern, e.ID) || fnmatch.Match(w.pattern, e.Name) {
			ids = append(ids, w.id)
		}
	}
	slices.Sort(ids)
	if len(ids) > 0 {
		warn("sets off no reaction, although " + strings.Join(slices.Compact(ids), ", ") + " watched it: restart or reload what has read it")
	}
	if unitAt(e.Path) != "" || isDropIn(e.Path) {
		warn("has no effect on a running unit until `systemctl daemon-reload` and a restart")
	}
	return warnings
}
