package etcd

import (
	"context"
	"slices"

	"kmaster/minion/host"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
)

type membersPruned struct {
	Name string `arg:"name" doc:"This node's ID."`
	cluster
}

func (p *membersPruned) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	const comment = "etcd has no other members"
	err := p.connect(env, p.Name)
	if _, joins := host.Fact[joined](env.Host.View, joining{}); joins {
		return state.Plan{Comment: comment}, nil
	} else if err != nil {
		return state.Plan{}, err
	}
	unwanted := func(m etcdapi.Member) bool { return !p.isWanted(m) }
	own, err := p.client.AskPeer(ctx, p.peers[p.Name])
	switch {
	case own.Cluster != nil && !slices.ContainsFunc(own.Cluster.Members, unwanted):
		return state.Plan{Comment: comment}, nil // which needs no quorum
	case env.Authority == nil:
		return state.Plan{}, state.Skip("with no master, the other nodes are not known")
	}
	plan, refusal := p.planRemoval(ctx, env, unwanted, comment)
	if err != nil && env.DryRun && mayPass(refusal) {
		return state.Plan{Comment: "Remove other members from etcd", Unsure: "this node's etcd is not running"}, nil
	}
	return plan, refusal
}
