package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
	"kmaster/minion/system/systemd"
)

type memberAdded struct {
	ownMember
	dataFolders
	Unit string `arg:"unit" doc:"etcd's unit, which is stopped before a new member is added."`
}

func (a *memberAdded) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if err := a.checkFolders(); err != nil {
		return state.Plan{}, err
	}
	unopened := a.connect(env)
	if unopened != nil && (!env.DryRun || !host.IsMissing(unopened) || !env.Host.Pending(a.Cert) && !env.Host.Pending(a.CA)) {
		return state.Plan{}, unopened
	}
	hasData, err := a.hasData()
	switch {
	case err != nil:
		return state.Plan{}, err
	case hasData && unopened != nil:
		return state.Plan{Comment: a.Name + " has etcd's data", Unsure: "this node has no certificate yet, with which to ask the others"}, nil //nolint:nilerr // only in a dry run
	case hasData:
		return a.planWithData(ctx, env)
	}
	j := &join{memberAdded: a, knowsAllNodes: env.Authority != nil}
	if unopened != nil {
		return j.planByPorts(ctx, env)
	}
	return j.plan(ctx, env)
}

// planWithData leaves the node to start from its data, unless a quorum says that it has moved or is no member.
func (a *memberAdded) planWithData(ctx context.Context, env *state.Env) (state.Plan, error) {
	settled := state.Plan{Comment: a.Name + " has etcd's data"}
	s, err := a.survey(ctx)
	if err != nil {
		return state.Plan{}, err
	}
	if !slices.ContainsFunc(s.views, func(view *etcdapi.Cluster) bool {
		own, listed := a.ownEntry(view.Members)
		return !listed || !a.hasOwnURL(own)
	}) {
		return settled, nil
	}
	q, err := a.quorum(ctx, s)
	if err != nil {
		return settled, nil //nolint:nilerr // this node's start may be what the quorum lacks
	}
	own, listed := a.ownEntry(q.Members)
	if listed && a.hasOwnURL(own) {
		return settled, nil
	}
	recorded, err := a.recordedID()
	switch {
	case err != nil:
		return state.Plan{}, err
	case recorded == q.ID.String() && !listed:
		return (&join{memberAdded: a, knowsAllNodes: env.Authority != nil, wasRemoved: true}).plan(ctx, env)
	case recorded != q.ID.String() && s.answers[a.peerURL()].Cluster == nil || !listed:
		return state.Plan{}, errors.New("this node has etcd data that is not known to be of the cluster of " + listOf(a.namesOf(q.Members)) +
			". To have it join them, stop etcd here and move " + listOf(a.folders()) + " away")
	}
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		return outcomeOf(a.client.SetPeerURL(ctx, q.endpoint, own.ID, a.peerURL()))
	}})
	return state.Plan{
		Comment: fmt.Sprintf("Move the member %s to %s", a.Name, a.peerURL()),
		Changes: report.Changes{"peer_url": a.peerURL()},
	}, nil
}

// predictJoin tells the later states of a dry run that etcd is stopped, and about to start as a new member.
func (a *memberAdded) predictJoin(facts host.Facts, asLearner bool) {
	facts.Assume(joining{}, joined{asLearner})
	if unit, err := systemd.UnitName(a.Unit); err == nil {
		facts.Assume(systemd.Switch{Unit: unit, Aspect: systemd.Active}, systemd.Setting{On: false})
	}
}
