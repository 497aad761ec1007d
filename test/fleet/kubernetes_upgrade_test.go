package fleet

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/wire"
	"kmaster/test/must"
)

func TestARebootByItselfIsNoHotfixAndHoldsNoRepair(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.Drift = wire.DriftRepair
	n.start()
	c.run(c.rebootSpec("conf: {file.managed: [name: '$DIR/conf', contents: good]}", client.Rollout{})).want(t, statuses{"a": "changed"})
	desired := c.master.Store.Node("a").Desired.Revision

	task := c.rebootSpec("reboot: {system.rebooted: [always: true]}\nup: {check.command: [name: 'true']}", client.Rollout{})
	task.SLS = []string{"main"}
	job := c.submit(task)
	n.cycle(job)
	c.await(job).want(t, statuses{"a": "changed"})
	if node := c.master.Store.Node("a"); len(node.Hotfixes) > 0 || node.Desired.Revision != desired {
		t.Errorf("the node has %v and the hotfixes %v", node.Desired, node.Hotfixes)
	}
	must.Succeed(t, os.WriteFile(n.path("conf"), []byte("bad"), 0o600))
	must.Eventually(t, "the file is repaired", func() bool { return contents(n.path("conf")) == "good\n" })
}

func TestAWorkersDryRunPassesOnlyWithItsControlPlane(t *testing.T) {
	t.Parallel()
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"gitVersion": "v1.33.4"}`) }))
	defer api.Close()
	c := newCluster(t)
	c.rebootable("cp").start()
	worker := c.rebootable("w")
	worker.start()
	must.Succeed(t, os.WriteFile(worker.path("kubelet"), []byte("#!/bin/sh\necho Kubernetes v1.33.4"), 0o700))
	must.Succeed(t, os.WriteFile(worker.path("config"), fmt.Appendf(nil, `{current-context: c, contexts: [{name: c, context: {cluster: k, user: u}}],
  users: [{name: u, user: {}}], clusters: [{name: k, cluster: {server: '%s', certificate-authority-data: '%s'}}]}`,
		api.URL, base64.StdEncoding.EncodeToString([]byte(pki.EncodeCertificate(api.Certificate().Raw)))), 0o600))
	spec := c.rebootSpec("v: {kubernetes.compatible: [version: 1.34.3, program: '$DIR/kubelet', kubeconfig: '$DIR/config', api_servers: {cp: '"+api.URL+"'}]}", client.Rollout{})
	spec.DryRun = true
	c.run(spec).want(t, statuses{"cp": "ok", "w": "ok"})
	spec.Target = "w"
	c.run(spec).want(t, statuses{"w": "failed"})
}
