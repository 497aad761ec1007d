package pkg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/state"
)

// installation is the plan of one installed or latest state.
type installation struct {
	*installed
	planner *planner
	wants   []want
}

// open returns the wants that the inventory alone does not settle.
func (in *installation) open(inv inventory) []want {
	return slices.DeleteFunc(slices.Clone(in.wants), func(w want) bool {
		return !in.Reinstall && !w.version.latest && in.accepts(w, inv.packages[w.name].version)
	})
}

// resolve decides what to do, given what the repositories offer. If that is not known, offers is nil.
func (in *installation) resolve(inv inventory, offers map[string]offer) (transaction, error) {
	t := transaction{fetching: in.fetching}
	for _, w := range in.open(inv) {
		have := inv.packages[w.name]
		version, needed, err := in.choose(w, inv, offers)
		switch {
		case err != nil:
			return t, err
		case !needed:
			continue
		case have.held && !in.UpdateHolds && (in.Hold == nil || *in.Hold):
			return t, fmt.Errorf("%s is held; set update_holds: True to change its version", w.name)
		case have.held:
			t.unhold = append(t.unhold, w.name)
		}
		t.install = append(t.install, target{w.name, version, w.file})
	}
	for _, w := range in.wants {
		wasHeld := inv.packages[w.name].held
		isHeld, wanted := wasHeld && !slices.Contains(t.unhold, w.name), *cmp.Or(in.Hold, &wasHeld)
		if wanted && !isHeld {
			t.hold = append(t.hold, w.name)
		} else if isHeld && !wanted {
			t.unhold = append(t.unhold, w.name)
		}
	}
	return t, nil
}

func (in *installation) choose(w want, inv inventory, offers map[string]offer) (version string, needed bool, err error) {
	have := inv.packages[w.name].version
	available, known := offers[w.name]
	standsIn := len(w.version.conditions) == 0 && len(available.versions) == 0
	switch version = w.version.pick(available); {
	case w.file != nil:
		return w.version.text, true, nil
	case standsIn && have == "" && inv.provided(w.name):
		return "", false, nil
	case w.version.latest && have != "" && !in.Reinstall:
		return version, version != "" && w.version.compare(version, have) > 0, nil
	case offers == nil, version != "", known && standsIn:
		return version, true, nil
	case len(available.versions) == 0:
		return "", false, state.Missing("no repository has the package %s", w.name)
	}
	return "", false, state.Missing("no repository offers %s %s; the versions are %s", w.name, w.version.text, strings.Join(available.versions, ", "))
}

// decide is resolve with what the lists on the host offer.
func (in *installation) decide(ctx context.Context, view host.View, inv inventory) (transaction, error) {
	offers := map[string]offer{}
	if wanted := slices.DeleteFunc(in.open(inv), func(w want) bool { return w.file != nil }); len(wanted) > 0 {
		var err error
		if offers, err = in.planner.provider.offers(ctx, view, names(wanted), in.fetching); err != nil {
			return transaction{}, err
		}
	}
	if wants, changed := in.withProviders(inv, offers); changed {
		return (&installation{in.installed, in.planner, wants}).decide(ctx, view, inv)
	}
	return in.resolve(inv, offers)
}

// withProviders puts the installed packages that provide it in the place of each name that is no package itself.
// They are what can be upgraded, held or installed again.
func (in *installation) withProviders(inv inventory, offers map[string]offer) (wants []want, changed bool) {
	for _, w := range in.wants {
		var providers []string
		if inv.packages[w.name].version == "" && len(w.version.conditions)+len(offers[w.name].versions) == 0 {
			providers = inv.providers(w.name)
		}
		if len(providers) == 0 {
			wants = append(wants, w)
		}
		for _, name := range providers {
			changed = true
			if !slices.Contains(names(wants), name) && !slices.Contains(names(in.wants), name) {
				wants = append(wants, want{name: name, version: w.version})
			}
		}
	}
	return wants, changed
}

// verify checks the packages after a transaction.
func (in *installation) verify(t transaction, inv inventory) error {
	for _, goal := range t.install {
		have := inv.packages[goal.name].version
		if (goal.version != "" && in.planner.provider.compare(have, goal.version) != 0) || (have == "" && !inv.provided(goal.name)) {
			return fmt.Errorf("the package manager reported success, but %s is not installed", strings.TrimSpace(goal.name+" "+goal.version))
		}
	}
	return nil
}
