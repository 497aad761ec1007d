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
)

// removalOrder returns the members that leave, those that are down first. It fails unless a quorum is up after each.
func (c *cluster) removalOrder(members, leaving []etcdapi.Member, health map[string]answer) ([]etcdapi.Member, error) {
	up := func(m etcdapi.Member) bool { return isUp(m, health) }
	down := func(m etcdapi.Member) bool { return !up(m) }
	order := slices.Concat(filter(leaving, down), filter(leaving, up))
	voters := filter(members, func(m etcdapi.Member) bool { return !m.IsLearner })
	for _, next := range order {
		voters = filter(voters, func(m etcdapi.Member) bool { return m.ID != next.ID })
		switch lost := filter(voters, down); {
		case len(voters) == 0:
			return nil, fmt.Errorf("%s is etcd's last member, and has its only data; add another control-plane node first", c.nameOf(next))
		case 2*len(lost) >= len(voters):
			return nil, fmt.Errorf("etcd would have no quorum without %s, since %s does not answer; bring that back, or remove it first",
				c.nameOf(next), listOf(c.namesOf(lost)))
		}
	}
	return order, nil
}

// remove takes members out one at a time, and judges each removal anew.
func (c *cluster) remove(ctx context.Context, q quorum, leaving []etcdapi.Member) error {
	members := q.Members
	return poll(ctx, c.Wait, func() error {
		health := c.health(ctx, members)
		// A member that removes itself may stop before it answers, so the word of those that stay counts.
		staying := filter(members, func(m etcdapi.Member) bool { return !m.IsLearner && !has(leaving, m.ID) })
		for _, m := range staying {
			if view := health[m.PeerURLs[0]].Cluster; view != nil && view.ID == q.ID {
				members = filter(members, func(m etcdapi.Member) bool { return !has(leaving, m.ID) || has(view.Members, m.ID) })
			}
		}
		order, err := c.removalOrder(members, filter(leaving, func(m etcdapi.Member) bool { return has(members, m.ID) }), health)
		if err != nil || len(order) == 0 {
			return err
		}
		staying = filter(staying, func(m etcdapi.Member) bool { return isUp(m, health) })
		if err := c.removeOne(ctx, q.endpoint, order[0], staying, health); err != nil {
			return later(fmt.Errorf("%s could not be removed: %w", c.nameOf(order[0]), err))
		}
		return later(fmt.Errorf("%s is still a member", c.nameOf(order[0])))
	})
}

func (c *cluster) removeOne(ctx context.Context, endpoint string, leaving etcdapi.Member, staying []etcdapi.Member, health map[string]answer) error {
	if len(staying) == 0 {
		return errors.New("no member that stays answers")
	}
	status, err := c.client.Status(ctx, endpoint)
	for _, m := range staying {
		if err != nil && remoteEndpoint(m) != "" {
			endpoint = remoteEndpoint(m)
			status, err = c.client.Status(ctx, endpoint)
		}
	}
	if err != nil {
		return err
	}
	leaders := remoteEndpoint(leaving)
	if status.Header.Member == leaving.ID {
		leaders = endpoint
	}
	// A leader that serves only its own node cannot be asked. The others then elect one, in about a second.
	if status.Leader == leaving.ID && leaders != "" && isUp(leaving, health) {
		if err := c.client.MoveLeader(ctx, leaders, staying[0].ID); err != nil {
			return err
		}
	}
	return c.client.Remove(ctx, endpoint, leaving.ID)
}

// removed is the key of the fact that an earlier state of a dry run removes a member.
type removed etcdapi.ID

func predictRemovals(facts host.Facts, leaving []etcdapi.Member) {
	for _, m := range leaving {
		facts.Assume(removed(m.ID), true)
	}
}

// remaining leaves out the members that earlier states of a dry run would have removed.
func remaining(env *state.Env, members []etcdapi.Member) []etcdapi.Member {
	return filter(members, func(m etcdapi.Member) bool {
		gone, _ := host.Fact[bool](env.Host.View, removed(m.ID))
		return !gone
	})
}

// planRemoval proposes to remove the members that leaves selects. With none, the comment is the given one.
func (c *cluster) planRemoval(ctx context.Context, env *state.Env, leaves func(etcdapi.Member) bool, comment string) (state.Plan, error) {
	var q quorum
	err := poll(ctx, c.planWait(env), func() error {
		s, err := c.survey(ctx)
		if err == nil {
			q, err = c.quorum(ctx, s)
		}
		return err
	})
	if err != nil {
		return state.Plan{}, err
	}
	members := remaining(env, q.Members)
	leaving := filter(members, leaves)
	if len(leaving) == 0 {
		return state.Plan{Comment: comment}, nil
	}
	if _, err := c.removalOrder(members, leaving, c.health(ctx, members)); err != nil {
		return state.Plan{}, err
	}
	env.Host.Act(host.Action{
		Predict: func(facts host.Facts) { predictRemovals(facts, leaving) },
		Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
			return outcomeOf(c.remove(ctx, q, leaving))
		},
	})
	names := c.namesOf(leaving)
	return state.Plan{Comment: "Remove " + listOf(names) + " from etcd", Changes: report.Changes{"leaves": names}}, nil
}

// outcomeOf withdraws the planned changes from the report of an action that has failed.
func outcomeOf(err error) (host.Outcome, error) {
	if err != nil {
		return host.Outcome{Changes: report.Changes{}}, err
	}
	return host.Outcome{}, nil
}
