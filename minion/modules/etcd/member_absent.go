package etcd

import (
	"context"

	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
)

type memberAbsent struct {
	Name string `arg:"name" doc:"The member's name, which is its node's ID."`
	cluster
}

func (a *memberAbsent) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := a.connect(env, ""); err != nil {
		return state.Plan{}, err
	}
	return a.planRemoval(ctx, env, func(m etcdapi.Member) bool { return a.nameOf(m) == a.Name }, a.Name+" is no member of etcd")
}
