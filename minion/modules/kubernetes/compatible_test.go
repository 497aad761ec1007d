package kubernetes_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/statetest"
)

// upgrading returns a node that has one version and is to get another, beside the control-plane node m2.
func upgrading(t *testing.T, own, m2 *fakeCluster, from, to, arguments string) *statetest.Node {
	n := own.host(t, fmt.Sprintf(`
f: {file.managed: [name: $DIR/new]}
v: {kubernetes.compatible: [version: '%s', program: $DIR/program, KUBECONFIG, timeout: 0, api_servers: {m2: '%s'}, order: first, failhard: true, %s]}`,
		to, m2.URL, arguments))
	n.Seed(map[string]string{"program": "0755 #!/bin/sh\necho Kubernetes v" + from})
	return n
}

// refused expects a failure that holds neither drift repair nor fleet changes.
func refused(t *testing.T, result report.Node, why string) {
	t.Helper()
	says(t, statetest.Describe(result), why)
	if result.Status != report.NodeFailed || result.MayHaveChanged() || result.CutShort {
		t.Errorf("%+v", result)
	}
}

func TestVersionSkew(t *testing.T) {
	const controlPlane = "control_plane: true"
	for _, c := range []struct{ from, to, m2, kubelet, arguments, refusal string }{
		{"1.33.4", "1.34.3", "1.33.4", "1.31.0", controlPlane, ""},
		{"1.33.4", "1.34.3", "1.34.3", "1.33.4", controlPlane, ""},
		{"1.34.3", "1.34.1", "1.34.3", "", controlPlane, ""},
		{"1.34.3", "1.33.4", "1.34.3", "", controlPlane, "1.34.3 to 1.33.4 is a downgrade"},
		{"1.33.4", "1.35.0", "1.33.4", "", controlPlane, "upgrade to 1.34 first"},
		{"1.34.3", "1.35.0", "1.33.4", "", controlPlane, "more than one minor version from the API server of m2, which runs 1.33.4"},
		{"1.33.4", "1.34.3", "1.33.4", "1.30.2", controlPlane, "upgrade or remove these first: w2 (1.30.2)"},
		{"1.33.4", "1.34.3", "1.34.0", "", "", ""},
		{"1.32.4", "1.34.3", "1.34.3", "", "", ""},
		{"1.33.4", "1.34.3", "1.33.4", "", "", "1.34.3 would be newer than the API server of m2, which runs 1.33.4"},
		{"1.34.3", "1.33.4", "1.34.3", "", "", "is a downgrade"},
		{"1.33.4", "latest", "1.33.4", "", "", `"latest" is not a version`},
	} {
		own, m2 := newFakeCluster(t), newFakeCluster(t)
		own.version, m2.version, m2.nodes["w2"].kubelet = "v1.34.3", "v"+c.m2, "v"+c.kubelet
		if n := upgrading(t, own, m2, c.from, c.to, c.arguments); c.refusal == "" {
			n.Converges()
		} else {
			refused(t, n.DryRun(), c.refusal)
			refused(t, n.Apply(), c.refusal)
		}
	}
}

func TestOnlyANewMinorVersionNeedsTheAPIServers(t *testing.T) {
	own, m2 := newFakeCluster(t), newFakeCluster(t)
	own.version = "v1.34.3"
	m2.Close()
	upgrading(t, own, m2, "1.34.1", "1.34.3", "").Converges()
	upgrading(t, own, m2, "1.33.4", "1.34.3", "load_balancer: '"+own.URL+"'").Converges()
	for _, arguments := range []string{"", "control_plane: true"} {
		n := upgrading(t, own, m2, "1.33.4", "1.34.3", arguments)
		n.DryRun("unknown v", "changed f")
		refused(t, n.Apply(), "cannot tell the version of the API server of m2")
	}
}

func TestAWorkersDryRunCountsOnTheControlPlaneInItsJob(t *testing.T) {
	c := newFakeCluster(t)
	n := upgrading(t, c, c, "1.33.4", "1.34.3", "")
	n.Job.JobHasNodes = func(_ context.Context, ids []string) (bool, error) { return strings.Join(ids, " ") == "m2", nil }
	n.DryRun("ok v", "changed f")
	refused(t, n.Apply(), "would be newer")
	n.Job.JobHasNodes = func(context.Context, []string) (bool, error) { return false, nil }
	refused(t, n.DryRun(), "would be newer")
	n.Job.JobHasNodes = func(context.Context, []string) (bool, error) { return false, state.ErrNodesUnknown }
	n.DryRun("unknown v", "changed f")
}

func TestANewMinorVersionCannotBeUndoable(t *testing.T) {
	c := newFakeCluster(t)
	n := upgrading(t, c, c, "1.33.4", "1.34.3", "control_plane: true")
	n.Job.Undoable = "job"
	refused(t, n.Apply(), "apply without --rollback")
}

func TestAnUpgradeNamesRemovedAPIs(t *testing.T) {
	c := newFakeCluster(t)
	c.metrics = `# HELP apiserver_requested_deprecated_apis
apiserver_requested_deprecated_apis{group="a.k8s.io",removed_release="1.34",resource="geese",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="a.k8s.io",removed_release="1.35",resource="ducks",subresource="",version="v1beta1"} 1
apiserver_requested_deprecated_apis{group="",removed_release="",resource="endpoints",subresource="",version="v1"} 1
`
	n := c.host(t, `
v: {kubernetes.compatible: [version: 1.34.3, program: $DIR/program, KUBECONFIG, control_plane: true]}
m: {kubernetes.applied: [KUBECONFIG, contents: '{apiVersion: admissionregistration.k8s.io/v1beta1, kind: ValidatingAdmissionPolicy, metadata: {name: p}}']}`)
	n.Seed(map[string]string{"program": "0755 #!/bin/sh\necho Kubernetes v1.33.4"})
	warnings := n.DryRun().Warnings
	if len(warnings) != 2 {
		t.Fatal(warnings)
	}
	says(t, warnings[0].Message, "Kubernetes 1.34 removed a.k8s.io/v1beta1 for geese")
	says(t, warnings[1].Message, "Kubernetes 1.34 removed admissionregistration.k8s.io/v1beta1 for ValidatingAdmissionPolicy; move p to")
}

// caOnly is a master that has made one CA.
type caOnly struct {
	state.Authority
	der []byte
}

func (a caOnly) Entitlements() pki.Entitlements {
	return pki.Entitlements{Entitlements: &pb.Entitlements{Cas: map[string][]byte{"k": a.der}}}
}

func TestANewNodeIsJudgedByTheAPIServersThatAnswer(t *testing.T) {
	running, down := newFakeCluster(t), newFakeCluster(t)
	down.Close()
	for _, c := range []struct {
		server           *fakeCluster
		version, refusal string
		controlPlane     bool
	}{
		{running, "1.30.0", "", false},
		{running, "1.29.0", "more than 3 minor versions behind", false},
		{running, "1.34.0", "would be newer", false},
		{running, "1.33.9", "", true},
		{running, "1.32.0", "must have the cluster's minor version", true},
		{down, "1.35.0", "", true},
	} {
		n := statetest.New(t, fmt.Sprintf("v: {kubernetes.compatible: [version: %s, program: $DIR/none, ca: k, api_servers: {m: '%s'}, control_plane: %t, failhard: true]}",
			c.version, c.server.URL, c.controlPlane))
		n.Job.Authority = caOnly{der: running.Certificate().Raw}
		if c.refusal == "" {
			n.Apply("ok v")
		} else {
			refused(t, n.Apply(), c.refusal)
		}
	}
}
