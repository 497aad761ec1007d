package etcd

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/kit/etcdapi"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

// learnerStartTime is how long another node's learner may stay silent before it counts as left behind.
const learnerStartTime = time.Minute

// join makes a member of a node that is none. Each try looks at the cluster anew, so it can follow one that was killed.
type join struct {
	*memberAdded
	knowsAllNodes bool // only then may it remove the members of others
	wasRemoved    bool // it has data, of a member that the cluster has removed

	listener    io.Closer // see listenAsEmpty
	silent      etcdapi.ID
	silentSince time.Time
}

// situation is what one look has found. With no cluster, quorum is empty.
type situation struct {
	survey
	quorum  quorum
	health  map[string]answer
	leaving []etcdapi.Member // must go before etcd accepts a learner
	// expecting is the members of a cluster that already counts on this node's vote, and has never heard from it.
	expecting []etcdapi.Member
}

func (j *join) look(ctx context.Context) (s situation, err error) {
	if s.survey, err = j.survey(ctx); err != nil {
		return s, err
	}
	if s.views == nil {
		return s, j.mayStartCluster(s.answers)
	}
	// Such a cluster may have no quorum until this node starts.
	if own, listed := j.ownEntry(s.views[0].Members); listed && own.Name == "" && !own.IsLearner {
		s.expecting = s.views[0].Members
		return s, nil
	}
	if s.endpoints() == nil {
		// A first member that is still starting has no client URLs at all.
		local := filter(s.views[0].Members, func(m etcdapi.Member) bool {
			return len(m.ClientURLs) > 0 && remoteEndpoint(m) == "" && isUp(m, s.answers)
		})
		if len(local) > 0 {
			return s, errOnlyLocal(j.namesOf(local))
		}
	}
	if s.quorum, err = j.quorum(ctx, s.survey); err != nil {
		return s, err
	}
	members := s.quorum.Members
	s.health = j.health(ctx, members)
	s.leaving = filter(members, func(m etcdapi.Member) bool {
		return m.Name == j.Name || j.hasOwnURL(m) || j.knowsAllNodes && !j.isWanted(m)
	})
	if _, err := j.removalOrder(members, s.leaving, s.health); err != nil {
		return s, fmt.Errorf("this node has no member's data in %s, and cannot join: %w", j.Dir, err)
	}
	down := filter(members, func(m etcdapi.Member) bool { return !m.IsLearner && !has(s.leaving, m.ID) && !isUp(m, s.health) })
	if len(down) > 0 {
		return s, notYet{limit: shortWait, err: fmt.Errorf(
			"etcd takes no new member while %s does not answer; bring that back, or remove its node", listOf(j.namesOf(down)))}
	}
	return s, nil
}

func errOnlyLocal(names []string) error {
	return fmt.Errorf("the etcd of %s takes no clients from other nodes, so this node cannot join. "+
		"Run `kmaster apply --target %s` first, and open the client port between the control-plane nodes", listOf(names), names[0])
}

func (j *join) plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	s, err := j.look(ctx)
	if err != nil && (env.DryRun || !mayPass(err)) {
		return state.Plan{}, err
	}
	return j.propose(env, s.views != nil, s), nil
}

func (j *join) propose(env *state.Env, hasCluster bool, s situation) state.Plan {
	isFirst := !hasCluster && j.firstMember() == j.Name
	env.Host.Act(host.Action{Run: j.run, Predict: func(facts host.Facts) {
		j.predictJoin(facts, !isFirst && s.expecting == nil)
		predictRemovals(facts, s.leaving)
	}})
	plan := state.Plan{Comment: "Add " + j.Name + " to etcd as a learner", Changes: report.Changes{"joins": j.Name}}
	switch {
	case isFirst:
		plan.Comment = "Start a new etcd cluster with " + j.Name
	case s.expecting != nil:
		plan.Comment = "Start " + j.Name + " as the member that etcd expects"
	case len(s.leaving) > 0:
		names := j.namesOf(s.leaving)
		plan.Comment, plan.Changes["leaves"] = "Remove the old member "+listOf(names)+". "+plan.Comment, names
	}
	if j.wasRemoved {
		plan.Comment = "Move aside the data of a member that was removed. " + plan.Comment
	}
	return plan
}

func (j *join) run(ctx context.Context, live *host.Live) (host.Outcome, error) {
	defer j.stopListening()
	// A run that was killed may have left the settings for a new cluster.
	if err := j.removeInitial(); err != nil {
		return outcomeOf(err)
	}
	return outcomeOf(poll(ctx, j.Wait, func() error { return j.try(ctx, live) }))
}

func (j *join) try(ctx context.Context, live *host.Live) error {
	s, err := j.look(ctx)
	if s.views != nil {
		j.stopListening()
	}
	switch {
	case err != nil:
		return err
	case s.views == nil:
		return j.tryNewCluster(ctx, live, s.answers)
	case len(s.leaving) > 0:
		if err := j.remove(ctx, s.quorum, s.leaving); err != nil {
			return err
		}
		return later(errors.New("old members have only just left"))
	}
	members := s.expecting
	if members == nil {
		if i := slices.IndexFunc(s.quorum.Members, func(m etcdapi.Member) bool { return m.IsLearner }); i >= 0 {
			return j.awaitLearner(ctx, s, s.quorum.Members[i])
		}
	}
	if err := j.clear(ctx, live); err != nil {
		return err
	}
	if err := j.recordID(s.id); err != nil {
		return err
	}
	if members == nil {
		// etcd refuses a second learner, and any within 5 seconds of a member's start.
		if members, err = j.client.AddLearner(ctx, s.quorum.endpoint, j.peerURL()); err != nil {
			return later(err)
		}
	}
	return j.writeInitial(members)
}

// awaitLearner lets another node's learner go first. The apply of that node may have been killed, so it finishes its work.
func (j *join) awaitLearner(ctx context.Context, s situation, learner etcdapi.Member) error {
	if j.silent != learner.ID || isUp(learner, s.health) {
		j.silent, j.silentSince = learner.ID, time.Now()
	}
	var err error
	if isUp(learner, s.health) {
		err = j.client.Promote(ctx, s.quorum.endpoint, learner.ID)
	} else if time.Since(j.silentSince) > min(learnerStartTime, j.Wait/2) {
		err = j.client.Remove(ctx, s.quorum.endpoint, learner.ID)
	}
	return later(errors.Join(fmt.Errorf("%s is still joining, and etcd takes one learner at a time", j.nameOf(learner)), err))
}

// clear stops etcd, and moves aside whatever is left of its data.
func (j *join) clear(ctx context.Context, live *host.Live) error {
	if err := live.Must(ctx, process.Command{Argv: []string{"systemctl", "stop", "--", j.Unit}}); err != nil {
		return err
	}
	_, err := j.moveAside()
	return err
}
