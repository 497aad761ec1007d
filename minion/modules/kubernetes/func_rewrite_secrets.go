package kubernetes

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"kmaster/internal/api/kube"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

const (
	// rewriteRounds allows for writes that were under way as the last API server changed its key.
	rewriteRounds = 3
	// namedSecrets is how many of the Secrets that remain an error names.
	namedSecrets = 10
)

type rewriteSecretsFunc struct {
	Config     string        `arg:"config" doc:"The path of the API server's EncryptionConfiguration."`
	Kubeconfig string        `arg:"kubeconfig" doc:"The path of a kubeconfig whose user may patch every Secret."`
	Wait       time.Duration `arg:"wait" doc:"Seconds to wait for the API server to be ready."`

	file             encryptionFile
	total, rewritten int
}

func (f *rewriteSecretsFunc) Plan(ctx context.Context, env *state.Env) (plan state.Plan, err error) {
	var etcd *etcdClient
	if f.file, etcd, err = openEncryption(env.Host.View, f.Config); err != nil {
		return plan, err
	} else if f.file.writer == "" {
		return plan, errors.New("this API server does not encrypt Secrets yet: `kmaster run kubernetes.encrypt-secrets` sees to that")
	}
	client, unsure, err := connect(ctx, env, f.Kubeconfig, f.Wait)
	if client == nil {
		return state.Plan{Comment: "Store the Secrets anew", Unsure: unsure}, err
	}
	defer client.Close()
	record, isNew, err := etcd.readRecord(ctx)
	if err != nil {
		return plan, err
	} else if isNew {
		return plan, fmt.Errorf("the etcd at %s has nothing below %s, so it is not the API server's", etcd.server, etcd.prefix)
	}
	stale, err := f.findStale(ctx, etcd)
	if err != nil || len(stale) == 0 && record == f.file.writer {
		return state.Plan{Comment: "Every Secret is encrypted with " + f.file.writer}, err
	}
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		defer client.Close()
		return host.Outcome{}, f.rewrite(ctx, client, etcd, stale)
	}})
	return state.Plan{
		Comment: fmt.Sprintf("Store %d of %d Secrets anew, with %s", len(stale), f.total, f.file.writer),
		Changes: report.Changes{"secrets": len(stale)},
	}, nil
}

// findStale goes by the bytes in etcd, since the API tells nothing of how an object is stored.
func (f *rewriteSecretsFunc) findStale(ctx context.Context, etcd *etcdClient) (stale []string, err error) {
	prefix := []byte(f.file.storedPrefix())
	f.total = 0
	err = etcd.each(ctx, "secrets", func(name string, stored []byte) {
		f.total++
		if !bytes.HasPrefix(stored, prefix) {
			stale = append(stale, name)
		}
	})
	return stale, err
}

// rewrite succeeds only once etcd shows no stale Secret. One that is refused does not keep the others from their turn.
func (f *rewriteSecretsFunc) rewrite(ctx context.Context, client *kube.Client, etcd *etcdClient, stale []string) (err error) {
	refusals := map[string]string{}
	for round := 0; round < rewriteRounds && len(stale) > 0; round++ {
		clear(refusals)
		for _, name := range stale {
			err := touchSecret(ctx, client, name)
			if refusal, refused := errors.AsType[*kube.Refusal](err); err == nil {
				f.rewritten++
			} else if !refused {
				return err
			} else if !kube.IsNotFound(err) {
				refusals[name] = name + ": " + refusal.WithoutValues()
			}
		}
		if stale, err = f.findStale(ctx, etcd); err != nil {
			return err
		}
	}
	if len(stale) == 0 {
		return etcd.put(ctx, recordKey, f.file.writer)
	}
	causes := slices.Sorted(maps.Values(refusals))
	if len(causes) == 0 {
		causes = []string{"an API server writes " + stale[0] + " with another key: apply the tree, and run this again"}
	}
	return fmt.Errorf("%d of %d Secrets are not encrypted with %s:\n%s", len(stale), f.total, f.file.writer, strings.Join(causes[:min(len(causes), namedSecrets)], "\n"))
}

// touchSecret sends a patch that changes nothing. The server then stores a stale object again, even an immutable one,
// and no change that somebody makes meanwhile is lost.
func touchSecret(ctx context.Context, client *kube.Client, secret string) error {
	namespace, name, _ := strings.Cut(secret, "/")
	return retry(ctx, settleTime, isTransient, func() error {
		return client.Merge(ctx, "/api/v1/namespaces/"+url.PathEscape(namespace)+"/secrets/"+url.PathEscape(name), struct{}{})
	})
}

func (f *rewriteSecretsFunc) Result(context.Context, *host.Live) (value.Value, error) {
	return value.NewDict("key", f.file.writer, "secrets", f.total, "rewritten", f.rewritten), nil
}
