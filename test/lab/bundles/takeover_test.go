//go:build lab

package bundles

import (
	"strings"
	"testing"

	"kmaster/internal/api/report"
)

func TestObjectsWithAPast(t *testing.T) {
	b := newBench(t)
	b.Run(t, `ln -s /srv/kube/kubectl /usr/local/bin/; systemctl start apiserver`)
	b.manifest(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: first}}")
	b.share(t, "stand-ins/patient.sls", "own: {kubernetes.applied: [source: 'salt://own.yaml']}")
	b.expect(t, report.NodeChanged, "patient")
	t.Run("what kubectl applied is taken over", b.takeOver)
	t.Run("what is being deleted is waited for", b.beingDeleted)
}

const byKubectl = `{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {kept: a, dropped: b}}
---
{apiVersion: v1, kind: Secret, metadata: {name: NAME}, data: {kept: aHVudGVyMQ==, dropped: aHVudGVyMg==}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {dropped: b}}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec:
      containers: [{name: c, image: i, ports: [{containerPort: 80}], env: [{name: kept, value: a}, {name: dropped, value: b}]}, {name: dropped, image: i}]
---
{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {ports: [{name: kept, port: 80}, {name: dropped, port: 81}]}}
`

func (b *bench) takeOver(t *testing.T) {
	drop := strings.NewReplacer(", dropped: b", "", ", dropped: aHVudGVyMg==", "", ", labels: {dropped: b}", "",
		", {name: dropped, value: b}", "", ", {name: dropped, image: i}", "", ", {name: dropped, port: 81}", "")
	for name, flags := range map[string]string{"client": "", "server": "--server-side"} {
		text := strings.ReplaceAll(byKubectl, "NAME", name)
		b.share(t, "old.yaml", text)
		b.kubectl(t, "apply -f /srv/share/old.yaml "+flags)
		b.kubectl(t, "label -f /srv/share/old.yaml foreign=stays")
		b.manifest(t, drop.Replace(text))
		shown := b.converges(t, "own")
		mentions(t, shown, true, "-  dropped: b", "-  dropped: (hidden)")
		mentions(t, shown, false, "aHVudGVy")
		left := b.kubectl(t, "get -o yaml -f /srv/share/old.yaml")
		mentions(t, left, false, "dropped", "last-applied")
		if count := strings.Count(left, "foreign: stays"); count != 4 {
			t.Errorf("%d objects have kept another's label:\n%s", count, left)
		}
	}
}

func (b *bench) beingDeleted(t *testing.T) {
	b.manifest(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: going}, data: {a: b}}")
	b.converges(t, "own")
	b.kubectl(t, `patch configmap going -p '{"metadata": {"finalizers": ["example.com/hold"]}}'`)
	b.kubectl(t, `delete configmap going --wait=false`)
	mentions(t, said(b.expect(t, report.NodeChanged, "own", "--dry-run")), true, "unknown own", "being deleted")
	mentions(t, said(b.expect(t, report.NodeFailed, "own")), true, "ConfigMap default/going: it is being deleted", "example.com/hold")

	b.Run(t, `systemd-run --on-active=2 --timer-property=AccuracySec=100ms /srv/kube/kubectl --kubeconfig /etc/kubernetes/admin.kubeconfig \
		patch configmap going --type merge -p '{"metadata": {"finalizers": null}}'`)
	b.expect(t, report.NodeChanged, "patient")
	mentions(t, b.kubectl(t, `get configmap going -o yaml`), false, "deletionTimestamp")
}
