package kubernetes

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"time"

	"kmaster/internal/api/kube"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// authorized applies the manifest that gives a kubeconfig's own user its rights.
type authorized struct {
	Name       string        `arg:"name" doc:"What the report calls the manifest."`
	Contents   string        `arg:"contents,required" doc:"The manifest, whose bindings must let the kubeconfig's user apply it."`
	Policy     string        `arg:"policy,required" doc:"The policy in top.sls.yaml of a certificate that may apply it. That is asked for only while the user may not, and is never written to disk."`
	Kubeconfig string        `arg:"kubeconfig" doc:"The path of a kubeconfig with a client certificate or a token."`
	Wait       time.Duration `arg:"wait" doc:"Seconds to wait for the API server to be ready."`
}

func (a *authorized) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	ordinary := &applied{Name: a.Name, Contents: a.Contents, Wait: a.Wait}
	objects, _, err := ordinary.manifest(ctx, env)
	if err != nil {
		return state.Plan{}, err
	} else if env.Host.Staged() {
		return state.Plan{}, host.ErrStaged
	}
	client, unsure, err := connect(ctx, env, a.Kubeconfig, a.Wait)
	if client == nil {
		return state.Plan{Comment: "Apply " + count(len(objects)), Unsure: unsure}, err
	}
	defer client.Close()
	if forbidden(ctx, client, objects) == nil {
		return ordinary.propose(ctx, env, client, objects)
	}
	if env.Authority == nil {
		return state.Plan{}, fmt.Errorf("the user of %s lacks its rights, which only an apply from a master can give it", a.Kubeconfig)
	}
	if _, err := env.Authority.Entitlements().Certificate(a.Policy); err != nil {
		return state.Plan{}, arguments.Invalid("policy", "%v", err)
	}
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		defer client.Close()
		return a.grant(ctx, env, client, objects)
	}})
	labels := make([]string, len(objects))
	for i, o := range objects {
		labels[i] = o.kind + " " + o.name
	}
	return state.Plan{
		Comment: fmt.Sprintf("Apply %s with a certificate of the policy %s, as the user of %s may not", count(len(objects)), a.Policy, a.Kubeconfig),
		Changes: report.Changes{"objects": labels},
	}, nil
}

// forbidden returns the server's refusal if a client's user may not apply one of the objects.
func forbidden(ctx context.Context, client *kube.Client, objects []*object) error {
	for _, c := range compareAll(ctx, client, objects) {
		if kube.CodeOf(c.err) == http.StatusForbidden {
			return c.failure(c.err)
		}
	}
	return nil
}

// grant returns once the rights are in effect, which is a moment after the bindings are stored.
func (a *authorized) grant(ctx context.Context, env *state.Env, client *kube.Client, objects []*object) (host.Outcome, error) {
	key, err := pki.NewKey()
	if err != nil {
		return host.Outcome{Unchanged: true}, err
	}
	cert, err := env.Authority.Certify(ctx, a.Policy, key, nil)
	if err != nil {
		return host.Outcome{Unchanged: true}, err
	}
	privileged := client.As(tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key})
	defer privileged.Close()
	todo, err := selectChanged(env.Host.View, compareAll(ctx, privileged, objects))
	if err != nil {
		return host.Outcome{Unchanged: true}, err
	}
	if outcome, err := todo.apply(ctx, privileged); err != nil {
		return outcome, err
	}
	if err := retry(ctx, settleTime, func(error) bool { return true }, func() error { return forbidden(ctx, client, objects) }); err != nil {
		return host.Outcome{}, fmt.Errorf("the manifest does not give the user of %s the right to apply it: %w", a.Kubeconfig, err)
	}
	return host.Outcome{}, nil
}
