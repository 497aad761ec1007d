package kubernetes

import (
	"context"
	"fmt"
	"time"

	"kmaster/internal/api/kube"
	"kmaster/internal/salt/arguments"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
)

const (
	adminKubeconfig = "/etc/kubernetes/admin.kubeconfig"
	// probeTime bounds one try to reach the server.
	probeTime = 5 * time.Second
)

// connect returns a client whose server is ready, for which it waits. The caller closes it. Where a dry run cannot
// know whether the apply will reach the server, there is no client, and unsure says why.
func connect(ctx context.Context, env *state.Env, kubeconfig string, wait time.Duration) (client *kube.Client, unsure string, err error) {
	if _, err := files.Absolute("kubeconfig", kubeconfig); err != nil {
		return nil, "", err
	}
	// A certificate or key may be one that a dry run has not really written.
	isPending := false
	client, err = kube.Open(kubeconfig, func(name string) (string, error) {
		isPending = isPending || name != kubeconfig && env.Host.Pending(name)
		return env.Host.ReadFile(name)
	})
	if err != nil && isPending {
		return nil, err.Error(), nil
	} else if err != nil {
		return nil, "", &arguments.Error{Name: "kubeconfig", Err: err}
	}
	err = await(ctx, client, waitLimit(env, wait))
	if err == nil {
		return client, "", nil
	}
	client.Close()
	// Files that a dry run has left out may be the certificates that either side lacks.
	if env.DryRun && (isUnavailable(err) || env.Host.Pending("/")) {
		return nil, err.Error(), nil
	}
	return nil, "", err
}

// connectAsBefore is connect for a state whose answer does not depend on who asks. In place of credentials that a dry
// run has not really written, it uses those that they would replace.
func connectAsBefore(ctx context.Context, env *state.Env, kubeconfig string, wait time.Duration) (*kube.Client, string, error) {
	client, unsure, err := connect(ctx, env, kubeconfig, wait)
	if unsure == "" || !env.Host.Pending("/") {
		return client, unsure, err
	}
	if earlier, err := kube.Open(kubeconfig, env.Host.Disk().ReadFile); err == nil {
		if await(ctx, earlier, 0) == nil {
			return earlier, "", nil
		}
		earlier.Close()
	}
	return nil, unsure, nil
}

// waitLimit is how long to wait for the server. A dry run asks once.
func waitLimit(env *state.Env, wait time.Duration) time.Duration {
	if env.DryRun {
		return 0
	}
	return wait
}

func await(ctx context.Context, client *kube.Client, wait time.Duration) error {
	err := retry(ctx, wait, isUnavailable, func() error {
		ctx, cancel := context.WithTimeout(ctx, probeTime)
		defer cancel()
		return client.Ready(ctx)
	})
	if err == nil {
		return nil
	} else if isUnavailable(err) && wait > 0 {
		err = fmt.Errorf("gave up after %s: %w", wait, err)
	}
	return fmt.Errorf("%s: %w", client.Server, err)
}
