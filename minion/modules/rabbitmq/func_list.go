package rabbitmq

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// listing is a question that has no arguments.
type listing func(context.Context, broker) (value.Value, error)

func listUsers(ctx context.Context, b broker) (value.Value, error) {
	all, err := b.users(ctx)
	tags := value.NewDict()
	for _, u := range all {
		tags.Set(u.User, value.Strings(u.Tags))
	}
	return tags, err
}

func listVhosts(ctx context.Context, b broker) (value.Value, error) {
	all, err := b.vhosts(ctx)
	names := value.NewList()
	for _, v := range all {
		names.Items = append(names.Items, v.Name)
	}
	return names, err
}

func listPlugins(onlyEnabled bool) listing {
	return func(ctx context.Context, b broker) (value.Value, error) {
		all, err := b.plugins(ctx)
		names := value.NewList()
		for _, p := range all {
			if !onlyEnabled || p.Enabled != notEnabled {
				names.Items = append(names.Items, p.Name)
			}
		}
		return names, err
	}
}

func printed(action string) listing {
	return func(ctx context.Context, b broker) (value.Value, error) {
		result, err := b.query(ctx, b.command(action))
		return strings.TrimSpace(result.Stdout), err
	}
}

type listFunc struct {
	client
	of listing
}

func (f *listFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	return f.of(ctx, f.open(env))
}

type existsFunc struct {
	Name string `arg:"name,required"`
	client
	of listing
}

func (f *existsFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	all, err := f.of(ctx, f.open(env))
	if byName, isMapping := all.(*value.Dict); isMapping {
		return byName.Has(f.Name), err
	}
	names, _ := value.AsSequence(all)
	return slices.Contains(names, value.Value(f.Name)), err
}
