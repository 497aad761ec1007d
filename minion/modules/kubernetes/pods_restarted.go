package kubernetes

import (
	"context"
	"encoding/pem"
	"fmt"
	"net/url"
	"slices"
	"time"

	"kmaster/internal/api/kube"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

// rootCA is the ConfigMap in which the controller manager gives each namespace the cluster's CA.
const rootCA = "kube-root-ca.crt"

type podsRestarted struct {
	Name       string        `arg:"name" doc:"Only names the state."`
	CA         string        `arg:"ca" doc:"The file whose certificates the ConfigMaps kube-root-ca.crt must have before any pod is replaced."`
	Kubeconfig string        `arg:"kubeconfig" doc:"The path of an administrator's kubeconfig."`
	Timeout    time.Duration `arg:"timeout" doc:"Seconds for which no pod may be replaced before the state fails."`
	losses
}

func (p *podsRestarted) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	switch _, err := files.Absolute("ca", p.CA); {
	case err != nil:
		return state.Plan{}, err
	case p.Timeout <= 0:
		return state.Plan{}, arguments.Invalid("timeout", "want more than 0 seconds")
	case env.Host.Staged():
		return state.Plan{}, host.ErrStaged
	}
	bundle, err := env.Host.ReadFile(p.CA)
	if err != nil {
		return state.Plan{}, &arguments.Error{Name: "ca", Err: err}
	} else if len(certificatesIn(bundle)) == 0 {
		return state.Plan{}, arguments.Invalid("ca", "%s holds no PEM certificate", p.CA)
	}
	client, unsure, err := connect(ctx, env, p.Kubeconfig, p.Timeout)
	if client == nil {
		return state.Plan{Comment: "Replace the pods that hold the cluster's CA or a token", Unsure: unsure}, err
	}
	defer client.Close()
	// Only a pod that is made after the CA is published can be left alone, so the wait comes before the list.
	unpublished := inRounds(ctx, new(time.Now().Add(waitLimit(env, p.Timeout))), func() ([]string, error) { return p.unpublished(ctx, client, bundle) })
	if unpublished != nil && !env.DryRun {
		return state.Plan{}, fmt.Errorf("no pod was replaced: %w", unpublished)
	}
	var work *replacement
	err = retry(ctx, waitLimit(env, p.Timeout), isTransient, func() (err error) {
		work, err = newReplacement(ctx, client)
		return err
	})
	if err == nil {
		err = p.check(work.pods)
	}
	if err != nil {
		return state.Plan{}, err
	} else if len(work.pods) == 0 {
		return state.Plan{Comment: "No pod holds the cluster's CA or a token"}, nil
	}
	env.Host.Act(host.Action{Run: func(ctx context.Context, _ *host.Live) (host.Outcome, error) {
		defer client.Close()
		err := work.run(ctx, p.Timeout)
		return host.Outcome{Changes: report.Changes{"replaced": namesOf(work.replaced())}}, err
	}})
	plan := state.Plan{Comment: "Replace " + countPods(len(work.pods)), Changes: report.Changes{"replaced": namesOf(work.pods)}}
	if unpublished != nil {
		plan.Unsure = rootCA + " is not yet published with the certificates of " + p.CA
	}
	return plan, nil
}

// unpublished names the namespaces whose ConfigMap has other certificates than the bundle.
func (p *podsRestarted) unpublished(ctx context.Context, client *kube.Client, bundle string) (waitsFor []string, _ error) {
	type object struct {
		Metadata kube.Metadata
		Data     map[string]string
	}
	namespaces, err := kube.List[object](ctx, client, "/api/v1/namespaces", url.Values{"fieldSelector": {"status.phase=Active"}})
	if err != nil {
		return nil, err
	}
	configMaps, err := kube.List[object](ctx, client, "/api/v1/configmaps", url.Values{"fieldSelector": {"metadata.name=" + rootCA}})
	if err != nil {
		return nil, err
	}
	wanted, published := certificatesIn(bundle), map[string]bool{}
	for _, configMap := range configMaps {
		published[configMap.Metadata.Namespace] = slices.Equal(certificatesIn(configMap.Data["ca.crt"]), wanted)
	}
	for _, namespace := range namespaces {
		if name := namespace.Metadata.Name; !published[name] {
			waitsFor = append(waitsFor, fmt.Sprintf("the ConfigMap %s/%s does not have the certificates of %s", name, rootCA, p.CA))
		}
	}
	return waitsFor, nil
}

func certificatesIn(bundle string) (certificates []string) {
	for block, rest := pem.Decode([]byte(bundle)); block != nil; block, rest = pem.Decode(rest) {
		certificates = append(certificates, string(block.Bytes))
	}
	slices.Sort(certificates)
	return slices.Compact(certificates)
}

// holdsCredentials reports whether a volume has the cluster's CA or a service-account token.
func holdsCredentials(v kube.Volume) bool {
	return v.ServiceAccountToken != nil || v.ConfigMap != nil && v.ConfigMap.Name == rootCA ||
		v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, holdsCredentials)
}
