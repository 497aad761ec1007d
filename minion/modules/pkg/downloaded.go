package pkg

import (
	"context"
	"errors"
	"net/url"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type downloaded struct {
	selection
	refreshing
	fetching
}

// Kind implements state.Classified: the package manager may clean its cache at any time.
func (*downloaded) Kind() state.Kind { return state.Elsewhere }

func (d *downloaded) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	in, err := (&installed{selection: d.selection, fetching: d.fetching, UpdateHolds: true}).installation(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	p := in.planner
	if p.manager == DNF {
		return state.Plan{}, arguments.Unsupported("provider", "pkg.downloaded is not supported with dnf")
	}
	for i, w := range in.wants { // an upgrade is what there is to fetch for a package that is installed
		in.wants[i].version.latest = len(w.version.conditions) == 0
	}
	l, refresh, err := d.due(p)
	if err != nil {
		return state.Plan{}, err
	}
	settled := state.Plan{Comment: "Downloaded or installed: " + strings.Join(names(in.wants), ", ")}
	plan := state.Plan{Comment: "Download " + strings.Join(names(in.wants), ", ")}
	if refresh && env.DryRun {
		plan.Unsure = p.whyNotCurrent(ctx, l)
	}
	if !refresh || env.DryRun && plan.Unsure == "" {
		if _, plan.Changes, err = in.downloads(ctx, env.Host.View); err != nil || len(plan.Changes) == 0 {
			return settled, err
		}
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, live *host.Live) (host.Outcome, error) {
		s, nothing := p.session(live), host.Outcome{Changes: report.Changes{}, Unchanged: true}
		if refresh {
			if err := p.refreshAll(ctx, s, in.fetching); err != nil {
				return nothing, err
			}
		}
		args, changes, err := in.downloads(ctx, live.View)
		if err == nil && len(changes) == 0 {
			nothing.Comment = settled.Comment
			return nothing, nil
		} else if err == nil {
			err = apt{}.run(ctx, s, append([]string{"apt-get", "-o", "APT::Cmd::Pattern-Only=true", "--download-only"}, args...)...)
		}
		if err != nil {
			return nothing, err
		}
		if _, left, err := in.downloads(ctx, live.View); err != nil || len(left) > 0 {
			return nothing, errors.Join(errors.New("apt-get reported success, but its cache lacks some of the packages"), err)
		}
		return host.Outcome{Changes: changes}, nil
	}})
	return plan, nil
}

// downloads returns apt-get's arguments for the install, and the packages that it would have to fetch.
func (in *installation) downloads(ctx context.Context, view host.View) ([]string, report.Changes, error) {
	t, err := in.decide(ctx, view, in.planner.inventory)
	if err != nil || len(t.install) == 0 {
		return nil, nil, err
	}
	args, changes := aptArguments(t, nil), report.Changes{}
	text, err := apt{readOnly: true}.query(ctx, view, "apt-get", append([]string{"--print-uris"}, args...)...)
	for line := range strings.Lines(text) {
		// apt uses a file of a local repository where it is.
		if fields := strings.Fields(line); len(fields) > 2 && line[0] == '\'' && !strings.HasPrefix(line, "'file:") {
			name, rest, _ := strings.Cut(fields[1], "_")
			version, _, _ := strings.Cut(rest, "_")
			version, _ = url.PathUnescape(version) // apt has escaped the epoch's colon
			changes[name] = map[string]any{"old": "", "new": version}
		}
	}
	return args, changes, err
}
