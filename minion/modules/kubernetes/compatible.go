package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"kmaster/internal/api/kube"
	"kmaster/internal/api/pki"
	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/state"
	"kmaster/minion/system/process"
)

type compatible struct {
	Name         string        `arg:"name" doc:"Only names the state."`
	Version      string        `arg:"version,required" doc:"The version of Kubernetes that later states install."`
	Program      string        `arg:"program,required" doc:"The program whose --version the node has: kube-apiserver on a control-plane node, else kubelet. A new node lacks it."`
	ControlPlane bool          `arg:"control_plane" doc:"The node has an API server."`
	APIServers   *value.Dict   `arg:"api_servers" doc:"The URL of each other node's API server, by that node's ID."`
	LoadBalancer string        `arg:"load_balancer" doc:"The URL at which a worker reaches them. It must answer, and they need not."`
	CA           string        `arg:"ca" doc:"The CA of top.sls.yaml by which a new node, which has no kubeconfig yet, knows the API servers."`
	Kubeconfig   string        `arg:"kubeconfig" doc:"The path of a kubeconfig. On a control-plane node it must be able to list Nodes and read /metrics."`
	Timeout      time.Duration `arg:"timeout" doc:"Seconds to wait for the API servers."`
}

// upgradeKey is the fact that the run takes the API server to a new minor version: a kube.Version.
type upgradeKey struct{}

// Plan asks the cluster only if the node is new or changes its minor version, so that other applies can mend a cluster that is down.
func (c *compatible) Plan(ctx context.Context, env *state.Env) (state.Plan, error) {
	wanted, err := c.validate()
	if err != nil {
		return state.Plan{}, err
	} else if env.Host.Staged() {
		return state.Plan{}, host.ErrStaged
	}
	installed, isInstalled := c.installed(ctx, env)
	switch {
	case !isInstalled:
		return c.planJoin(ctx, env, wanted)
	case installed.Minor == wanted.Minor:
		return state.Plan{Comment: fmt.Sprintf("The node stays at Kubernetes 1.%d", wanted.Minor)}, nil
	case c.ControlPlane || wanted.Minor < installed.Minor: // a drained kubelet may skip what its API servers have been through
		if err := kube.CheckUpgrade(installed, wanted); err != nil {
			return state.Plan{}, err
		}
	}
	if env.Undoable {
		return state.Plan{}, fmt.Errorf("an undo of %s to %s would be a downgrade; apply without --rollback and --confirm-within", installed, wanted)
	}
	client, err := kube.Open(c.Kubeconfig, env.Host.ReadFile)
	if err != nil {
		return state.Plan{}, &arguments.Error{Name: "kubeconfig", Err: err}
	}
	defer client.Close()
	plan := state.Plan{Comment: fmt.Sprintf("The node can go from %s to %s", installed, wanted)}
	err = retry(ctx, waitLimit(env, c.Timeout), isUnavailable, func() error {
		if c.ControlPlane {
			return checkControlPlaneUpgrade(ctx, env, c.ask(ctx, client), wanted)
		}
		return c.checkWorkerUpgrade(ctx, env, c.ask(ctx, client), wanted)
	})
	if env.DryRun && (isUnavailable(err) || errors.Is(err, state.ErrNodesUnknown)) {
		plan.Unsure, err = err.Error(), nil
	}
	return plan, err
}

func (c *compatible) validate() (kube.Version, error) {
	wanted, err := kube.ParseVersion(c.Version)
	if err != nil {
		return wanted, &arguments.Error{Name: "version", Err: err}
	}
	for id, url := range c.APIServers.All() {
		if !strings.HasPrefix(value.Str(url), "https://") {
			return wanted, arguments.Invalid("api_servers", "the URL of %s must have the form https://HOST:PORT", value.Str(id))
		}
	}
	if c.LoadBalancer != "" && !strings.HasPrefix(c.LoadBalancer, "https://") {
		return wanted, arguments.Invalid("load_balancer", "it must have the form https://HOST:PORT")
	}
	if _, err = files.Absolute("kubeconfig", c.Kubeconfig); err == nil {
		_, err = files.Absolute("program", c.Program)
	}
	return wanted, err
}

// installed reports false for a program that is missing or damaged.
func (c *compatible) installed(ctx context.Context, env *state.Env) (kube.Version, bool) {
	result, err := env.Host.Query(ctx, process.Command{Argv: []string{c.Program, "--version"}})
	if err != nil {
		return kube.Version{}, false
	}
	version, err := kube.ParseVersion(strings.TrimPrefix(strings.TrimSpace(result.Stdout), "Kubernetes "))
	return version, err == nil
}

// planJoin judges a new node by the API servers that answer. In a new cluster none does yet.
func (c *compatible) planJoin(ctx context.Context, env *state.Env, wanted kube.Version) (state.Plan, error) {
	if c.CA == "" || env.Authority == nil {
		return state.Plan{Comment: "The node has no Kubernetes yet, and no CA by which to know a cluster"}, nil
	}
	plan := state.Plan{Comment: "The node can join with " + wanted.String()}
	trusted, err := env.Authority.Entitlements().TrustedCAs(c.CA)
	if err != nil {
		return plan, &arguments.Error{Name: "ca", Err: err}
	} else if len(trusted) == 0 {
		return plan, nil
	}
	client := kube.Anonymous(pki.EncodeCertificates(trusted))
	defer client.Close()
	servers := c.ask(ctx, client)
	for _, server := range servers {
		if server.err != nil && !isUnavailable(server.err) {
			env.Warn(server.silence().Error())
		}
	}
	return plan, checkJoin(answered(servers), wanted, c.ControlPlane)
}
