package cron

import (
	"cmp"
	"context"
	"strings"

	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type envAbsent struct {
	Name string `arg:"name" doc:"The variable."`
	owner
}

func (e *envAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name := strings.TrimSpace(e.Name)
	return e.prune(ctx, env, name, func(t *tab) {
		for _, v := range t.variables {
			if v.name == name {
				t.drop(v.at)
			}
		}
	})
}

type envPresent struct {
	envAbsent
	Value string `arg:"value" doc:"Its value, which may be empty."`
}

func (e *envPresent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	name, want := strings.TrimSpace(e.Name), cmp.Or(strings.TrimSpace(e.Value), `""`)
	if err := cmp.Or(edit.Word("name", name), edit.OneLine("value", want)); err != nil {
		return state.Plan{}, err
	}
	if strings.Contains(name, "=") || strings.ContainsAny(name[:1], "0123456789*~@") {
		return state.Plan{}, arguments.Invalid("name", "%q is not the name of a variable", name)
	}
	return e.editTab(ctx, env, name, func(t *tab) {
		found := false
		for _, v := range t.variables {
			found = found || v.name == name
			if v.name == name && v.value != want {
				t.Lines[v.at].Text = name + "=" + want
			}
		}
		if !found {
			t.add(func(job) bool { return true }, name+"="+want)
		}
	})
}
