package kubernetes

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"

	"kmaster/internal/api/report"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// defragmentEtcdFunc takes the Secrets as they were before a rewrite out of a member's database, and so out of its
// later snapshots. They stay in its history until a compaction, and then in free pages.
type defragmentEtcdFunc struct {
	hostfunc.ReturnsTrue
	Config string `arg:"config" doc:"The path of the API server's EncryptionConfiguration."`
}

func (f *defragmentEtcdFunc) Plan(_ context.Context, env *state.Env) (state.Plan, error) {
	_, etcd, err := openEncryption(env.Host.View, f.Config)
	if err != nil {
		return state.Plan{}, err
	}
	env.Host.Act(host.Action{Harmless: true, Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		if err := retry(ctx, settleTime, isEtcdAway, func() error { return compactToRecord(ctx, etcd) }); err != nil {
			return host.Outcome{}, err
		}
		return host.Outcome{}, etcd.call(ctx, "maintenance/defragment", struct{}{}, &struct{}{})
	}})
	return state.Plan{Comment: "Compact and defragment etcd", Changes: report.Changes{"defragmented": etcd.server}}, nil
}

func compactToRecord(ctx context.Context, etcd *etcdClient) error {
	record, err := etcd.get(ctx, recordKey)
	if err != nil || record.Revision == 0 {
		return err
	}
	err = etcd.call(ctx, "kv/compaction", struct {
		Revision int64 `json:"revision,string"`
		Physical bool  `json:"physical"`
	}{record.Revision, true}, &struct{}{})
	if refusal, refused := errors.AsType[*etcdRefusal](err); refused && refusal.Code == int(codes.OutOfRange) {
		return nil // it is compacted that far already
	}
	return err
}
