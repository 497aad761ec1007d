package kubernetes

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

type startEncryptingFunc struct {
	hostfunc.ReturnsTrue
	Config string `arg:"config" doc:"The path of the API server's EncryptionConfiguration."`
}

func (f *startEncryptingFunc) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	_, etcd, err := openEncryption(env.Host.View, f.Config)
	if err != nil {
		return state.Plan{}, err
	}
	var record etcdEntry
	err = retry(ctx, waitLimit(env, settleTime), isEtcdAway, func() (err error) {
		record, err = etcd.get(ctx, recordKey)
		return err
	})
	if err != nil || record.Value != nil {
		return state.Plan{Comment: "The API servers are to encrypt Secrets already"}, err
	}
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		return host.Outcome{}, etcd.put(ctx, recordKey, pendingRecord)
	}})
	return state.Plan{Comment: "Record in etcd that the API servers are to encrypt Secrets", Changes: report.Changes{"recorded": recordKey}}, nil
}
