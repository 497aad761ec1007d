package etcd

import (
	"context"
	"errors"
	"fmt"
	"os"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
)

type memberPromoted struct{ ownMember }

func (p *memberPromoted) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	err := p.connect(env)
	if fact, joins := host.Fact[joined](env.Host.View, joining{}); joins {
		return p.propose(env, fact.asLearner), nil
	} else if err != nil {
		return state.Plan{}, err
	}
	var id etcdapi.ID
	var own etcdapi.Member
	err = poll(ctx, p.planWait(env), func() (err error) {
		id, own, err = p.askOwn(ctx)
		return err
	})
	if err != nil && env.DryRun {
		return state.Plan{Comment: "Promote " + p.Name + " if it is a learner", Unsure: err.Error()}, nil
	} else if err != nil {
		return state.Plan{}, err
	}
	recorded, err := p.recordedID()
	if err != nil {
		return state.Plan{}, err
	}
	if _, err := os.Lstat(p.InitialFile); err != nil && !own.IsLearner && recorded == id.String() {
		return state.Plan{Comment: p.Name + " is a voting member"}, unlessMissing(err)
	}
	return p.propose(env, own.IsLearner), nil
}

func (p *memberPromoted) propose(env *state.Env, isLearner bool) state.Plan {
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		return outcomeOf(poll(ctx, p.Wait, func() error { return p.try(ctx) }))
	}})
	plan := state.Plan{Comment: "Record that " + p.Name + " is a voting member", Changes: report.Changes{"votes": p.Name}}
	if isLearner {
		plan.Comment = "Promote " + p.Name + " once it has caught up"
	}
	return plan
}

// askOwn returns the cluster's ID and this node's member, as that knows them.
func (p *memberPromoted) askOwn(ctx context.Context) (etcdapi.ID, etcdapi.Member, error) {
	peer, err := p.client.AskPeer(ctx, p.peerURL())
	if peer.Cluster == nil {
		return 0, etcdapi.Member{}, notYet{limit: shortWait, err: errors.Join(errors.New("this node's etcd does not answer"), err)}
	}
	own, listed := p.ownEntry(peer.Cluster.Members)
	if !listed {
		return 0, own, later(fmt.Errorf("this node's etcd has the members %s, and not %s", listOf(p.namesOf(peer.Cluster.Members)), p.Name))
	}
	return peer.Cluster.ID, own, nil
}

func (p *memberPromoted) try(ctx context.Context) error {
	id, own, err := p.askOwn(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(p.recordID(id), p.removeInitial()); err != nil || !own.IsLearner {
		return err
	}
	s, err := p.survey(ctx)
	if err != nil {
		return err
	}
	q, err := p.quorum(ctx, s)
	if err != nil {
		return err
	}
	return later(errors.Join(fmt.Errorf("%s is still a learner", p.Name), p.client.Promote(ctx, q.endpoint, own.ID)))
}
