package grains

import (
	"context"
	"fmt"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// answer is embedded in a function whose plan knows what it returns.
type answer struct{ result value.Value }

func (a *answer) Result(context.Context, *host.Live) (value.Value, error) { return a.result, nil }

// edit lets change work on a grain. It returns a mapping with the top-level grain, or an empty one if that is as it was.
func edit(env *state.Env, name, delimiter string, change func(*grain) error) (*value.Dict, error) {
	g, err := open(env, name, delimiter)
	if err == nil {
		err = change(g)
	}
	if err != nil {
		return nil, err
	}
	if changed, err := g.save(); err != nil || !changed {
		return value.NewDict(), err
	}
	return value.NewDict(g.top(), g.whole()), nil
}

func planOf(changed *value.Dict) state.Plan {
	if changed.Len() == 0 {
		return state.Plan{Comment: "The grains are in the correct state"}
	}
	return state.Plan{Comment: "Write the grains", Changes: report.Changes{"grains": plain(changed)}}
}

func (g *grain) setOrRemove(v value.Value, destructive, force bool) error {
	if v == nil && destructive {
		return g.remove(force)
	}
	return g.set(v, force)
}

type setvalsFunc struct {
	answer
	Grains      *value.Dict `arg:"grains,required"`
	Destructive bool        `arg:"destructive"`
}

func (f *setvalsFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	all, current := value.NewDict(), env.Renderer.Node().Grains
	before := current.Copy()
	for key, v := range f.Grains.All() {
		changed, err := edit(env, value.Str(key), "", func(g *grain) error { return g.setOrRemove(v, f.Destructive, true) })
		if err != nil { // nothing is written, so later states must not see the earlier keys
			current.Clear()
			current.Update(before)
			return state.Plan{}, err
		}
		all.Update(changed)
	}
	f.result = f.Grains
	return planOf(all), nil
}

type setvalFunc struct {
	answer
	Key         string      `arg:"key,required"`
	Value       value.Value `arg:"val,required"`
	Destructive bool        `arg:"destructive"`
}

func (f *setvalFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	one := value.NewDict(f.Key, f.Value)
	f.result = one
	return (&setvalsFunc{Grains: one, Destructive: f.Destructive}).Plan(ctx, env)
}

type setFunc struct {
	answer
	Key         string      `arg:"key,required"`
	Value       value.Value `arg:"val"`
	Force       bool        `arg:"force"`
	Destructive bool        `arg:"destructive"`
	Delimiter   string      `arg:"delimiter"`
}

func (f *setFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	changed, err := edit(env, f.Key, f.Delimiter, func(g *grain) error { return g.setOrRemove(f.Value, f.Destructive, f.Force) })
	comment := ""
	if changed.Len() == 0 {
		comment = "Grain is already set"
	}
	f.result = value.NewDict("comment", comment, "changes", changed, "result", true)
	return planOf(changed), err
}

type delvalFunc struct {
	answer
	Key         string `arg:"key,required"`
	Destructive bool   `arg:"destructive"`
	Force       bool   `arg:"force"`
}

func (f *delvalFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return f.clear(ctx, env, f.Key, f.Destructive, f.Force)
}

type delkeyFunc struct {
	answer
	Key   string `arg:"key,required"`
	Force bool   `arg:"force"`
}

func (f *delkeyFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return f.clear(ctx, env, f.Key, true, f.Force)
}

func (a *answer) clear(ctx context.Context, env *state.Env, key string, destructive, force bool) (state.Plan, error) {
	set := &setFunc{Key: key, Destructive: destructive, Force: force, Delimiter: ":"}
	plan, err := set.Plan(ctx, env)
	a.result = set.result
	return plan, err
}

type appendFunc struct {
	answer
	Key       string      `arg:"key,required"`
	Value     value.Value `arg:"val,required"`
	Convert   bool        `arg:"convert"`
	Delimiter string      `arg:"delimiter"`
}

func (f *appendFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	changed, err := edit(env, f.Key, f.Delimiter, func(g *grain) error { return g.add(itemsOf(f.Value), f.Convert) })
	if f.result = changed; changed.Len() == 0 {
		f.result = fmt.Sprintf("The val %s was already in the list %s", value.Str(f.Value), f.Key)
	}
	return planOf(changed), err
}

type removeFunc struct {
	answer
	Key       string      `arg:"key,required"`
	Value     value.Value `arg:"val,required"`
	Delimiter string      `arg:"delimiter"`
}

func (f *removeFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	changed, err := edit(env, f.Key, f.Delimiter, func(g *grain) error {
		_, err := g.drop([]value.Value{f.Value})
		return err
	})
	if f.result = changed; changed.Len() == 0 {
		f.result = fmt.Sprintf("The val %s was not in the list %s", value.Str(f.Value), f.Key)
	}
	return planOf(changed), err
}
