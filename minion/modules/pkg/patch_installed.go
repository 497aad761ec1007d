package pkg

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

type patchInstalled struct {
	Name       string   `arg:"name" doc:"The advisory's ID, unless advisory_ids is given."`
	Advisories []string `arg:"advisory_ids" doc:"Several IDs."`
	refreshing
	fetching
	running
}

var validAdvisory = regexp.MustCompile(`^\w[\w.:+-]*$`)

func (a *patchInstalled) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := a.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	} else if p.manager != DNF {
		return state.Plan{}, errors.New("only dnf has advisories; with apt, use pkg.latest or pkg.uptodate")
	}
	t := transaction{upgrade: installedOnly, advisories: a.Advisories, fetching: a.fetching}
	if a.Advisories == nil {
		t.advisories = []string{a.Name}
	} else if len(a.Advisories) == 0 {
		return state.Plan{Comment: "No advisories are named"}, nil
	}
	if at := slices.IndexFunc(t.advisories, func(id string) bool { return !validAdvisory.MatchString(id) }); at >= 0 {
		return state.Plan{}, arguments.Invalid("advisory_ids", "%q is not the ID of an advisory", t.advisories[at])
	}
	if err := a.check(p.manager); err != nil {
		return state.Plan{}, err
	}
	plan, err := p.planUpgrade(ctx, t, a.refreshing, "Nothing is left to install for "+strings.Join(t.advisories, ", "))
	if err != nil || env.Host.HasActions() {
		return plan, err
	}
	// dnf takes a misspelt ID for one that is not needed.
	known, err := dnf{readOnly: true}.ask(ctx, env.Host.View, a.fetching, "--quiet", "updateinfo", "list", "--all")
	for _, id := range t.advisories {
		if err == nil && !strings.Contains(known.Stdout, id+" ") {
			env.Warn("no repository has an advisory " + id + " for the packages of this node")
		}
	}
	return plan, err
}
