package kubernetes

import (
	"context"
	"time"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

type uncordoned struct {
	Name       string        `arg:"name" doc:"The Node."`
	Kubeconfig string        `arg:"kubeconfig" doc:"The path of a kubeconfig. The node's own kubelet's will do."`
	Timeout    time.Duration `arg:"timeout" doc:"Seconds to wait for the API server."`
}

func (u *uncordoned) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	if env.Host.Staged() {
		return state.Plan{}, host.ErrStaged
	}
	client, unsure, err := connectAsBefore(ctx, env, u.Kubeconfig, u.Timeout)
	if client == nil {
		return state.Plan{Comment: "Uncordon " + u.Name + " if a drain has cordoned it", Unsure: unsure}, err
	}
	defer client.Close()
	now, predicted := host.Fact[cordon](env.Host.View, predictedCordon(u.Name))
	if !predicted {
		err = retry(ctx, waitLimit(env, u.Timeout), isTransient, func() error {
			node, err := readNode(ctx, client, u.Name)
			if node != nil {
				now = cordonOf(node)
			}
			return err
		})
	}
	switch {
	case err != nil:
		return state.Plan{}, err
	case now == othersCordon:
		return state.Plan{Comment: u.Name + " stays cordoned, since somebody else has cordoned it"}, nil
	case now == noCordon:
		return state.Plan{Comment: u.Name + " is not cordoned"}, nil
	}
	env.Host.Act(host.Action{
		Predict: func(facts host.Facts) { facts.Assume(predictedCordon(u.Name), noCordon) },
		Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
			defer client.Close()
			changed, err := moveCordon(ctx, client, u.Name, u.Timeout, func(cordon) cordon { return noCordon })
			return host.Outcome{Unchanged: !changed}, err
		},
	})
	return state.Plan{Comment: "Uncordon " + u.Name, Changes: report.Changes{"cordoned": false}}, nil
}
