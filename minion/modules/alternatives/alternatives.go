// Package alternatives has the states that choose among programs of one name, through update-alternatives.
package alternatives

import (
	"cmp"
	"context"
	"path"
	"strconv"
	"strings"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// Definitions lists the alternatives functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{Name: "alternatives.install", Summary: "Registers a path as an alternative.", New: func() state.Function { return &install{} }},
		{Name: "alternatives.set", Summary: "Selects a registered alternative, in manual mode.", New: func() state.Function { return &set{} }},
		{Name: "alternatives.auto", Summary: "Lets priority select the alternative.", New: func() state.Function { return &auto{} }},
		{Name: "alternatives.remove", Summary: "Unregisters an alternative.", New: func() state.Function { return &remove{} }},
	}
}

type auto struct {
	Name string `arg:"name" doc:"The group of alternatives, such as editor."`
}

func (a *auto) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	g, err := load(ctx, env, a.Name)
	switch {
	case err != nil:
		return state.Plan{}, err
	case len(g.priorities) == 0:
		return state.Plan{}, state.Missing("there are no alternatives for %s", g.name)
	case !g.manual:
		return state.Plan{Comment: g.name + " is in auto mode"}, nil
	}
	g.manual = false
	g.propose(env, "--auto", g.name)
	return state.Plan{Comment: "Put " + g.name + " in auto mode", Changes: report.Changes{"path": g.current}}, nil
}

// choice is the arguments that name one alternative.
type choice struct {
	auto
	Path string `arg:"path,required" doc:"The alternative's absolute path."`
}

func (c *choice) find(ctx context.Context, env *state.Env) (g *group, registered bool, err error) {
	_, err = files.Absolute("path", c.Path)
	if err = cmp.Or(err, edit.OneLine("path", c.Path)); err == nil {
		g, err = load(ctx, env, c.Name)
		if err == nil {
			_, registered = g.priorities[c.Path]
		}
	}
	return g, registered, err
}

func (c *choice) mayBeRegistered(env *state.Env) string {
	if !env.Host.HasUnknownEffects(host.PackageContents) {
		return ""
	}
	return "an earlier package change may register " + c.Path
}

type install struct {
	choice
	Link     string `arg:"link,required" doc:"The link that leads to the selected alternative, such as /usr/bin/editor."`
	Priority int    `arg:"priority,required" doc:"The highest is selected in auto mode; that of a registered path is not changed."`
}

func (i *install) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	link, err := files.Absolute("link", i.Link)
	if err := cmp.Or(err, edit.OneLine("link", link)); err != nil {
		return state.Plan{}, err
	}
	g, registered, err := i.find(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	linked, err := g.isLinked(env.Host.View, link)
	if err != nil {
		return state.Plan{}, err
	}
	if registered {
		if old := g.priorities[i.Path]; old != i.Priority {
			env.Note("Its priority stays %d", old)
		}
		if linked {
			return state.Plan{Comment: i.Path + " is an alternative for " + g.name}, nil
		}
		if g.link != "" && path.Base(g.link) != path.Base(link) {
			return state.Plan{}, arguments.Invalid("link", "the link of %s is %s; name that, or remove its alternatives first", g.name, g.link)
		}
		g.relink(env)
		return state.Plan{Comment: "Restore the link " + link, Changes: report.Changes{"link": link}}, nil
	}
	for _, needed := range []string{i.Path, link[:strings.LastIndex(link, "/")+1]} {
		if _, err := env.Host.Stat(needed); host.IsMissing(err) {
			return state.Plan{}, state.Missing("%s does not exist", needed)
		}
	}
	g.priorities[i.Path] = i.Priority
	g.propose(env, "--install", link, g.name, i.Path, strconv.Itoa(i.Priority))
	return state.Plan{
		Comment: "Register " + i.Path + " as an alternative for " + g.name, Unsure: i.mayBeRegistered(env),
		Changes: report.Changes{"name": g.name, "link": link, "path": i.Path, "priority": i.Priority},
	}, nil
}

type set struct{ choice }

func (s *set) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	g, registered, err := s.find(ctx, env)
	switch {
	case err != nil:
		return state.Plan{}, err
	case !registered:
		return state.Plan{}, state.Missing("%s is not an alternative for %s", s.Path, g.name)
	}
	linked := true
	if g.link != "" {
		linked, err = g.isLinked(env.Host.View, g.link)
		if err != nil {
			return state.Plan{}, err
		}
	}
	if linked && g.manual && g.current == s.Path {
		return state.Plan{Comment: g.name + " is " + s.Path}, nil
	}
	g.manual, g.current = true, s.Path
	g.propose(env, "--set", g.name, s.Path)
	return state.Plan{Comment: "Set " + g.name + " to " + s.Path, Changes: report.Changes{"path": s.Path}}, nil
}

type remove struct{ choice }

func (r *remove) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	g, registered, err := r.find(ctx, env)
	if err != nil {
		return state.Plan{}, err
	}
	if !registered {
		return state.Plan{Comment: r.Path + " is not an alternative for " + g.name, Unsure: r.mayBeRegistered(env)}, nil
	}
	delete(g.priorities, r.Path)
	g.manual = g.manual && g.current != r.Path
	g.propose(env, "--remove", g.name, r.Path)
	return state.Plan{Comment: "Unregister " + r.Path + " from " + g.name, Changes: report.Changes{"removed": r.Path}}, nil
}
