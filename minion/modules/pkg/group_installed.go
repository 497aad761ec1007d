package pkg

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type groupInstalled struct {
	Name    string   `arg:"name" doc:"The name or the ID of a group, or of an environment of groups."`
	Skip    []string `arg:"skip" doc:"Default packages of the group to leave out."`
	Include []string `arg:"include" doc:"Packages to install too, such as optional ones."`
	fetching
	running
}

func (g *groupInstalled) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	p, err := g.planner(ctx, env)
	if err != nil {
		return state.Plan{}, err
	} else if p.manager != DNF {
		return state.Plan{}, errors.New("only dnf has groups; with apt, install a metapackage with pkg.installed")
	}
	l, err := p.provider.lists(env.Host.View)
	if err = cmp.Or(err, edit.Operand("name", g.Name), g.check(p.manager)); err != nil {
		return state.Plan{}, err
	}
	if env.DryRun && l.outdated() {
		plan := p.propose(forecast{transaction: transaction{upgrade: installedOnly}, blind: true}, nil, nil) // a dry run only predicts
		plan.Comment, plan.Unsure = "Install the group "+g.Name, staleLists
		return plan, nil
	}
	wanted, err := g.members(ctx, p)
	if err != nil {
		return state.Plan{}, err
	}
	members := &installed{selection: selection{Pkgs: value.Strings(wanted), running: g.running}, fetching: g.fetching}
	return members.Plan(ctx, env)
}

// members returns the packages to have. A group may list some that its repositories lack, as those of other architectures.
func (g *groupInstalled) members(ctx context.Context, p *planner) ([]string, error) {
	var all group
	for queue := []string{g.Name}; len(queue) > 0; queue = queue[1:] {
		result, err := dnf{readOnly: p.env.DryRun}.ask(ctx, p.env.Host.View, g.fetching, "--quiet", "group", "info", queue[0])
		if err = cmp.Or(err, result.Err("dnf")); err != nil {
			return nil, err
		}
		one := parseGroup(result.Stdout)
		if !one.exists {
			return nil, state.Missing("no repository has the group %s", queue[0])
		}
		all.mandatory, all.usual = append(all.mandatory, one.mandatory...), append(all.usual, one.usual...)
		for _, name := range one.groups {
			if !slices.Contains(all.groups, name) {
				all.groups, queue = append(all.groups, name), append(queue, name)
			}
		}
	}
	for _, name := range g.Skip {
		if slices.Contains(all.mandatory, name) {
			return nil, arguments.Invalid("skip", "%s is a mandatory package of the group", name)
		}
	}
	listed := slices.DeleteFunc(slices.Concat(all.mandatory, all.usual), func(name string) bool { return slices.Contains(g.Skip, name) })
	lacking := slices.DeleteFunc(slices.Clone(listed), func(name string) bool { return p.inventory.packages[name].version != "" })
	if len(lacking) > 0 {
		offers, err := p.provider.offers(ctx, p.env.Host.View, lacking, g.fetching)
		if err != nil {
			return nil, err
		}
		if lacking = slices.DeleteFunc(lacking, func(name string) bool { _, known := offers[name]; return known }); len(lacking) > 0 {
			p.env.Warn("no repository has these packages of the group: " + strings.Join(lacking, ", "))
		}
	}
	listed = append(slices.DeleteFunc(listed, func(name string) bool { return slices.Contains(lacking, name) }), g.Include...)
	slices.Sort(listed)
	return slices.Compact(listed), nil
}

// group is what dnf says of a group, less what is optional.
type group struct {
	exists                   bool
	mandatory, usual, groups []string
}

// parseGroup reads dnf's lists under headings, and dnf5's table, in which a key stands only on its first row.
func parseGroup(text string) (g group) {
	heading := ""
	for line := range strings.Lines(text) {
		key, item, keyed := strings.Cut(line, ":")
		if !keyed || strings.HasPrefix(line, "   ") && strings.TrimSpace(key) != "" {
			key, item = "", line
		}
		heading, item = cmp.Or(strings.ToLower(strings.TrimSpace(key)), heading), strings.TrimSpace(item)
		switch {
		case item == "":
		case heading == "group" || heading == "environment group" || heading == "id":
			g.exists = true
		case heading == "mandatory packages":
			g.mandatory = append(g.mandatory, item)
		case heading == "default packages":
			g.usual = append(g.usual, item)
		case heading == "mandatory groups":
			g.groups = append(g.groups, item)
		}
	}
	return g
}
