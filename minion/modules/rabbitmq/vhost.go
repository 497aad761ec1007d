package rabbitmq

import (
	"context"
	"slices"

	"kmaster/minion/host"
	"kmaster/minion/kit/edit"
	"kmaster/minion/state"
)

type vhostInfo struct{ Name string }

var vhostsKey = key{kind: "vhosts"}

func (b broker) vhosts(ctx context.Context) ([]vhostInfo, error) {
	return list[vhostInfo](ctx, b, vhostsKey, "list_vhosts")
}

func (b broker) hasVhost(ctx context.Context, name string) (bool, error) {
	all, err := b.vhosts(ctx)
	return slices.Contains(all, vhostInfo{name}), err
}

func (b broker) requireVhost(ctx context.Context, name string) error {
	exists, err := b.hasVhost(ctx, name)
	if err == nil && !exists {
		return state.Missing("the virtual host %s does not exist", name)
	}
	return err
}

type vhost struct {
	Name string `arg:"name" doc:"The virtual host."`
	client

	wanted bool
}

func (v *vhost) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	return v.plan(env, edit.Operand("name", v.Name), func(b broker) (state.Plan, error) {
		all, err := b.vhosts(ctx)
		found, others := find(all, func(other vhostInfo) bool { return other.Name == v.Name })
		switch {
		case err != nil:
			return state.Plan{}, err
		case found != nil && v.wanted:
			return state.Plan{Comment: "The virtual host " + v.Name + " exists"}, nil
		case found != nil:
			act(env, host.Facts{vhostsKey: others}, b.command("delete_vhost", v.Name))
			return state.Plan{Comment: "Delete the virtual host " + v.Name, Changes: oldAndNew(v.Name, "")}, nil
		case v.wanted:
			act(env, host.Facts{vhostsKey: append(others, vhostInfo{v.Name}), policiesKey(v.Name): []policy{}}, b.command("add_vhost", v.Name))
			return state.Plan{Comment: "Add the virtual host " + v.Name, Changes: oldAndNew("", v.Name), Unsure: env.MayCreate("it")}, nil
		}
		return state.Plan{Comment: "There is no virtual host " + v.Name, Unsure: env.MayCreate("it")}, nil
	})
}
