package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"kmaster/internal/api/kube"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
)

// This file holds a version against the rest of the cluster, by Kubernetes' version skew policy.

// apiServer is one server's answer about its version.
type apiServer struct {
	node    string // "" for a load balancer, or the kubeconfig's server
	client  *kube.Client
	version kube.Version
	err     error
}

func (s *apiServer) String() string {
	if s.node == "" {
		return "the API server at " + s.client.Server
	}
	return "the API server of " + s.node
}

func (s *apiServer) silence() error {
	return fmt.Errorf("cannot tell the version of %s: %w", s, s.err)
}

// ask returns the other nodes' servers, and last the load balancer or the client's own, if there is one.
func (c *compatible) ask(ctx context.Context, client *kube.Client) []*apiServer {
	var servers []*apiServer
	for id, url := range c.APIServers.All() {
		servers = append(servers, &apiServer{node: value.Str(id), client: client.At(strings.TrimRight(value.Str(url), "/"))})
	}
	if own := cmp.Or(strings.TrimRight(c.LoadBalancer, "/"), client.Server); own != "" {
		servers = append(servers, &apiServer{client: client.At(own)})
	}
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	var all sync.WaitGroup
	for _, server := range servers {
		all.Go(func() { server.version, server.err = server.client.Version(ctx) })
	}
	all.Wait()
	return servers
}

func answered(servers []*apiServer) []*apiServer {
	return slices.DeleteFunc(slices.Clone(servers), func(s *apiServer) bool { return s.err != nil })
}

func checkKubelet(wanted kube.Version, server *apiServer) error {
	switch lag := server.version.Minor - wanted.Minor; {
	case lag < 0:
		return fmt.Errorf("kubelet and kube-proxy %s would be newer than %s, which runs %s; upgrade the control plane first", wanted, server, server.version)
	case lag > kube.MaxKubeletLag:
		return fmt.Errorf("kubelet and kube-proxy %s would be more than %d minor versions behind %s, which runs %s", wanted, kube.MaxKubeletLag, server, server.version)
	}
	return nil
}

func checkJoin(servers []*apiServer, wanted kube.Version, controlPlane bool) error {
	if controlPlane {
		if len(servers) == 0 || slices.ContainsFunc(servers, func(s *apiServer) bool { return s.version.Minor == wanted.Minor }) {
			return nil
		}
		return fmt.Errorf("a new control-plane node must have the cluster's minor version, not %s: %s runs %s", wanted, servers[0], servers[0].version)
	}
	for _, server := range servers {
		if err := checkKubelet(wanted, server); err != nil {
			return err
		}
	}
	return nil
}

func (c *compatible) checkWorkerUpgrade(ctx context.Context, env *state.Env, servers []*apiServer, wanted kube.Version) error {
	named, own := servers[:len(servers)-1], servers[len(servers)-1]
	judged := named
	switch {
	case len(named) == 0:
		judged = servers
	case c.LoadBalancer != "":
		judged = append(answered(named), own)
	}
	for _, server := range judged {
		if server.err != nil {
			return server.silence()
		}
		refusal := checkKubelet(wanted, server)
		if refusal != nil && env.DryRun && server.version.Minor == wanted.Minor-1 {
			// The apply would have upgraded it by now, if the job has its node.
			behind := []*apiServer{server}
			if server == own {
				behind = named
			}
			if inJob, err := allInJob(ctx, env, behind); err != nil {
				return fmt.Errorf("%s must be upgraded first, and %w", server, err)
			} else if inJob {
				continue
			}
		}
		if refusal != nil {
			return refusal
		}
	}
	return nil
}

func allInJob(ctx context.Context, env *state.Env, servers []*apiServer) (bool, error) {
	if env.JobHasNodes == nil || len(servers) == 0 {
		return false, nil
	}
	ids := make([]string, len(servers))
	for i, server := range servers {
		ids[i] = server.node
	}
	return env.JobHasNodes(ctx, ids)
}

func checkControlPlaneUpgrade(ctx context.Context, env *state.Env, servers []*apiServer, wanted kube.Version) error {
	for _, peer := range servers[:len(servers)-1] {
		if peer.err != nil {
			return peer.silence()
		} else if apart := wanted.Minor - peer.version.Minor; apart > 1 || apart < -1 {
			return fmt.Errorf("%s would be more than one minor version from %s, which runs %s", wanted, peer, peer.version)
		}
	}
	running := answered(servers)
	if len(running) == 0 {
		return servers[0].silence()
	}
	if err := checkKubeletsKeepUp(ctx, running[0].client, wanted); err != nil {
		return err
	}
	*host.Accumulator[kube.Version](env.Host.View, upgradeKey{}) = wanted
	for _, server := range running {
		removed, err := server.client.RequestedAPIsRemovedBy(ctx, wanted)
		if err != nil {
			env.Warn(fmt.Sprintf("cannot tell which removed APIs the clients of %s use: %v", server, err))
		}
		for _, api := range removed {
			env.Warn(fmt.Sprintf("%s, which a client has asked for; the audit log names it, under k8s.io/removed-release", api))
		}
	}
	return nil
}

func checkKubeletsKeepUp(ctx context.Context, client *kube.Client, wanted kube.Version) error {
	nodes, err := kube.List[kube.Node](ctx, client, "/api/v1/nodes", nil)
	if err != nil {
		return fmt.Errorf("cannot tell the kubelets' versions: %w", err)
	}
	var behind []string
	for _, node := range nodes {
		// A Node that no kubelet has registered has no version.
		if version, err := kube.ParseVersion(node.Status.NodeInfo.KubeletVersion); err == nil && wanted.Minor-version.Minor > kube.MaxKubeletLag {
			behind = append(behind, fmt.Sprintf("%s (%s)", node.Metadata.Name, version))
		}
	}
	if len(behind) > 0 {
		return fmt.Errorf("%s would leave kubelets more than %d minor versions behind; upgrade or remove these first: %s", wanted, kube.MaxKubeletLag, firstFew(behind, ", "))
	}
	return nil
}

// warnOfRemovedAPIs names the objects that the API server will refuse once this run has upgraded it.
func warnOfRemovedAPIs(env *state.Env, objects []*object) {
	upgrade, upgrades := host.Fact[*kube.Version](env.Host.View, upgradeKey{})
	if !upgrades {
		return
	}
	for _, o := range objects {
		if removal, found := kube.RemovalOf(o.apiVersion, o.kind); found && removal.Minor <= upgrade.Minor {
			env.Warn(fmt.Sprintf("%s; move %s to %s", removal.Describe(o.kind), o.name, removal.Successor))
		}
	}
}
