package pip

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/tool"
	"kmaster/minion/state"
)

type upToDate struct {
	Name string `arg:"name" doc:"Only a label."`
	location
}

// upgrade is a line of pip list --outdated.
type upgrade struct {
	Name   string `json:"name"`
	Latest string `json:"latest_version"`
	Type   string `json:"latest_filetype"`
}

func (p python) upgrades(ctx context.Context, view host.View) (all []upgrade, err error) {
	result, err := p.pip.Ask(ctx, view, "list", "--outdated", "--format=json")
	if err != nil {
		return nil, err
	}
	// pip takes an index that it cannot reach for one that has nothing newer.
	if strings.Contains(result.Stderr, "Retrying (Retry(total=0") {
		return nil, fmt.Errorf("pip cannot reach its index: %s", tool.WithoutCredentials(lastLine(result.Stderr)))
	}
	output, err := result.Whole("pip")
	if err != nil {
		return nil, errors.New(tool.WithoutCredentials(err.Error()))
	}
	return all, json.Unmarshal([]byte(lastLine(output)), &all)
}

func (u *upToDate) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return tool.OrUnsure(u.plan(ctx, env))
}

func (u *upToDate) plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := u.find(ctx, env.Host.View, nil)
	if err != nil {
		return state.Plan{}, err
	}
	before, err := p.inventory(ctx, env.Host.View)
	if err = cmp.Or(err, p.requirePip(before)); err != nil || env.Rechecking {
		return state.Plan{}, err
	}
	env.Host.Act(host.Action{UnknownEffects: host.PackageContents, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		outdated, err := p.upgrades(ctx, live.View)
		if err != nil || len(outdated) == 0 {
			return host.Outcome{Unchanged: true, Comment: "The Python packages are up to date"}, err
		}
		failure := p.pip.Change(ctx, live, upgradeArguments(before, outdated)...)
		after, err := p.readInventory(ctx, live.View)
		if err != nil {
			return host.Outcome{}, cmp.Or(failure, err)
		}
		outcome := host.Outcome{Changes: report.Changes{}}
		for key, d := range after.packages {
			if old := cmp.Or(before.packages[key], &distribution{}); old.version != d.version {
				outcome.Changes[d.name] = map[string]any{"old": old.version, "new": d.version}
			}
		}
		if outcome.Unchanged = len(outcome.Changes) == 0; outcome.Unchanged {
			outcome.Comment = "The Python packages are as new as their requirements allow"
		}
		return outcome, failure
	}})
	return state.Plan{Comment: "Upgrade the Python packages", Unsure: "only the index knows what is newer"}, nil
}

// upgradeArguments also names the packages that are current, so that pip keeps the others at versions which those accept.
// A package from an address is left alone, since the one of that name in the index may be anybody's.
func upgradeArguments(have inventory, outdated []upgrade) []string {
	args := []string{"install", "--upgrade"}
	for _, key := range slices.Sorted(maps.Keys(have.packages)) {
		d := have.packages[key]
		_, valid := parseVersion(d.version)
		switch {
		case d.origin.URL != "":
		case slices.ContainsFunc(outdated, func(one upgrade) bool { return normalize(one.Name) == key }):
			args = append(args, d.name)
		case valid:
			args = append(args, d.String())
		}
	}
	return args
}
