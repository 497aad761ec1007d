package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/state"
)

type available struct {
	selection
	Minimum string `arg:"minimum,required" doc:"The oldest version that will do, without its epoch."`
}

var repositorySettings = []string{
	"/etc/apt/sources.list", "/etc/apt/sources.list.d", "/etc/apt/preferences", "/etc/apt/preferences.d", "/etc/yum.repos.d",
}

func (a *available) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := a.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	wants, err := a.wants(p, validName)
	if err != nil {
		return state.Plan{}, err
	}
	enough, err := parseConstraint(">="+a.Minimum, a.IgnoreEpoch, p.provider.compare)
	if err != nil {
		return state.Plan{}, arguments.Invalid("minimum", "%q is not a version", a.Minimum)
	}
	var absent []want
	for _, w := range wants {
		switch have := p.inventory.packages[w.name].version; {
		case w.version.latest || !w.version.allows(have):
			absent = append(absent, w)
		case !enough.allows(have):
			return state.Plan{}, fmt.Errorf("%s %s is installed, and is older than %s", w.name, have, a.Minimum)
		}
	}
	if len(absent) > 0 && env.DryRun && slices.ContainsFunc(repositorySettings, env.Host.Pending) {
		return state.Plan{Unsure: "an earlier state would change the repositories"}, nil
	}
	if err := a.offered(ctx, p, absent, enough); err != nil {
		return state.Plan{}, err
	}
	return state.Plan{Comment: fmt.Sprintf("At least %s: %s", a.Minimum, strings.Join(names(wants), ", "))}, nil
}

// offered fails unless an install would bring versions that are new enough. It refuses only on lists that it has just
// fetched, into a folder of its own, so a dry run answers as an apply does.
func (a *available) offered(ctx context.Context, p *planner, wants []want, enough constraint) error {
	if len(wants) == 0 {
		return nil
	}
	view, own := p.env.Host.View, p.manager.provider(true)
	judge := func(from provider) error {
		offers, err := from.offers(ctx, view, names(wants), fetching{})
		if err != nil {
			return err
		}
		for _, w := range wants {
			if version := w.version.pick(offers[w.name]); version == "" {
				return state.Missing("no repository offers %s", strings.TrimSpace(w.name+" "+w.version.text))
			} else if !enough.allows(version) {
				return state.Missing("%s %s would be installed, and is older than %s", w.name, version, a.Minimum)
			}
		}
		return nil
	}
	refusal := judge(own)
	if refusal == nil {
		return nil
	}
	fresh, done, err := own.withFreshLists(ctx, view, fetching{})
	if err != nil {
		return fmt.Errorf("%w; %w", refusal, err)
	}
	defer done()
	return judge(fresh)
}
