package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type drained struct {
	Name       string        `arg:"name" doc:"The Node."`
	Kubeconfig string        `arg:"kubeconfig" doc:"The path of a kubeconfig. The node's own kubelet's will do."`
	Timeout    time.Duration `arg:"timeout" doc:"Seconds in which the pods must have gone."`
	losses
}

func (d *drained) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	switch {
	case d.Timeout <= 0:
		return state.Plan{}, arguments.Invalid("timeout", "want more than 0 seconds")
	case env.Host.Staged():
		return state.Plan{}, host.ErrStaged
	case env.Drift:
		return state.Plan{}, errors.New("the node needs a drain, and drift repair never does that. Run an apply")
	}
	client, unsure, err := connectAsBefore(ctx, env, d.Kubeconfig, d.Timeout)
	if client == nil {
		return state.Plan{Comment: "Drain " + d.Name, Unsure: unsure}, err
	}
	defer client.Close()
	work := &drain{drained: d, client: client}
	if err := retry(ctx, waitLimit(env, d.Timeout), isTransient, func() error { return work.look(ctx) }); err != nil {
		return state.Plan{}, err
	}
	if work.node == nil {
		return state.Plan{Comment: "There is no Node " + d.Name}, nil
	}
	before := cordonOf(work.node)
	if len(work.pods) == 0 && (before == othersCordon || before == cordonDrained) {
		return state.Plan{Comment: d.Name + " is drained"}, nil
	}
	plan := d.describe(before, namesOf(work.pods))
	if env.DryRun {
		held, err := work.tryEvictions(ctx, map[string]bool{})
		if err != nil {
			return state.Plan{}, err
		} else if len(held) > 0 {
			plan.Unsure = fmt.Sprintf("the drain fails unless this passes within %s: %s", d.Timeout, firstFew(held, "; "))
		}
	}
	env.Host.Act(host.Action{
		Predict: func(facts host.Facts) {
			if before != othersCordon {
				facts.Assume(predictedCordon(d.Name), cordonDrained)
			}
		},
		Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
			defer client.Close()
			err := work.run(ctx)
			done := d.describe(before, work.evicted)
			if err != nil {
				delete(done.Changes, "cordoned")
			}
			return host.Outcome{Comment: done.Comment, Changes: done.Changes, Unchanged: err != nil && len(work.evicted) == 0}, err
		},
	})
	return plan, nil
}

func (d *drained) describe(before cordon, pods []string) state.Plan {
	plan := state.Plan{Comment: fmt.Sprintf("Evict %s from %s", countPods(len(pods)), d.Name), Changes: report.Changes{}}
	if before == noCordon {
		plan.Comment, plan.Changes["cordoned"] = fmt.Sprintf("Cordon %s, and evict %s", d.Name, countPods(len(pods))), true
	}
	if len(pods) > 0 {
		plan.Changes["evicted"] = pods
	}
	return plan
}
