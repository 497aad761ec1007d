package pkg

import (
	"context"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
)

// record is what the host has of one package. The zero value is nothing.
type record struct {
	version   string // empty unless it is fully installed
	broken    string // the version of one that is half installed
	residue   bool   // removed, but its configuration is left
	residueOf string // the version that has left it, if known
	held      bool
	provides  []string
}

// inventory is the host's packages. Those of a foreign architecture are named NAME:ARCH, or NAME.ARCH with dnf.
type inventory struct {
	packages map[string]record
	native   string // the architecture
	tidy     bool   // a removal leaves no residue
}

// The keys of the memo of the inventory, and of the fact that holds a dry run's changes to it.
type (
	inventoryKey Manager
	predictedKey Manager
)

// currentInventory returns the packages as the states so far leave them. Callers must not change the result.
func currentInventory(ctx context.Context, view host.View, m Manager) (inventory, error) {
	if predicted, ok := host.Fact[inventory](view, predictedKey(m)); ok {
		return predicted, nil
	}
	return host.Cached(view, inventoryKey(m), func() (inventory, error) { return m.provider(true).installed(ctx, view) })
}

// key drops the native architecture from a name.
func (inv inventory) key(name string) string {
	for _, suffix := range []string{":all", ":" + inv.native, ".noarch", "." + inv.native} {
		name = strings.TrimSuffix(name, suffix)
	}
	return name
}

// providers lists the installed packages that stand in for the name.
func (inv inventory) providers(name string) (found []string) {
	for provider, other := range inv.packages {
		if other.version != "" && slices.Contains(other.provides, name) {
			found = append(found, provider)
		}
	}
	slices.Sort(found)
	return found
}

func (inv inventory) provided(name string) bool { return len(inv.providers(name)) > 0 }

// after returns the inventory that a transaction would leave, given the versions that it changes.
func (inv inventory) after(t transaction, versions map[string]string) inventory {
	next := inventory{maps.Clone(inv.packages), inv.native, inv.tidy}
	for name, version := range versions {
		old := next.packages[name]
		next.packages[name] = record{version: version, residue: version == "" && !t.purge && !inv.tidy, held: old.held, provides: old.provides}
	}
	for _, name := range slices.Concat(t.hold, t.unhold) {
		changed := next.packages[name]
		changed.held = slices.Contains(t.hold, name)
		next.packages[name] = changed
	}
	return next
}

// changesTo describes each package that differs in next, in Salt's form.
func (inv inventory) changesTo(next inventory, t transaction) report.Changes {
	changes := report.Changes{}
	for _, side := range []inventory{inv, next} {
		for name := range side.packages {
			old, now := inv.packages[name], next.packages[name]
			again := t.Reinstall && slices.ContainsFunc(t.install, func(t target) bool { return t.name == name })
			if !again && old.version == now.version && old.broken == now.broken && old.residue == now.residue && old.held == now.held {
				continue
			}
			change := map[string]any{"old": old.version, "new": now.version}
			if old.held != now.held {
				change["hold"] = now.held
			}
			changes[name] = change
		}
	}
	return changes
}
