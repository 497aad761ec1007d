//go:build lab

package bundles

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"kmaster"
	"kmaster/internal/api/report"
	"kmaster/test/lab"
	"kmaster/test/must"
)

// bench is one node with an API server and containerd, on which kminion applies the shipped add-ons with no master.
type bench struct {
	*lab.Node
	lab      *lab.Lab
	provider string
	sets     []string
}

func newBench(t *testing.T) *bench {
	t.Helper()
	l := lab.New(t)
	b := &bench{Node: l.Boot(t, "bench"), lab: l, provider: "hetzner"}
	b.Install(t, l.Build(t, "kminion"))
	must.Succeed(t, os.CopyFS(filepath.Join(l.Share, "tree"), kmaster.Tree))
	must.Succeed(t, os.CopyFS(filepath.Join(l.Share, "stand-ins"), os.DirFS("testdata/stand-ins")))
	b.share(t, "tree/pillar/site.sls", testdata(t, "addons.sls")+"kubernetes: {api_server: 'https://api.lab:6443'}\n")
	calico := testdata(t, "calico.yaml")
	b.share(t, "calico.yaml", calico)
	b.sets = []string{"calico:manifest=/srv/share/calico.yaml", fmt.Sprintf("calico:sha256='%x'", sha256.Sum256([]byte(calico)))}
	b.Run(t, testdata(t, "bare-apiserver.sh"), b.Address)
	return b
}

func (b *bench) share(t *testing.T, name, text string) {
	t.Helper()
	must.Succeed(t, os.WriteFile(filepath.Join(b.lab.Share, name), []byte(text), 0o644))
}

func (b *bench) kubectl(t *testing.T, line string) string {
	t.Helper()
	return b.Run(t, `kubectl --kubeconfig /etc/kubernetes/admin.kubeconfig `+line)
}

// run returns the report whether or not a state fails. Runs with different data folders can overlap.
func (b *bench) run(dataDir string, args ...string) (report.Node, error) {
	for _, set := range b.sets {
		args = append(args, "--set", set)
	}
	text, err := b.Try(`echo "{cloud: $1, roles: [master]}" >"/run/grains-$2"
		kminion apply -o json --tree /srv/share/tree --states /srv/share/stand-ins --states /srv/share/tree/states \
			--grains "/run/grains-$2" --data-dir "/var/lib/$2" "${@:3}"`, append([]string{b.provider, dataDir}, args...)...)
	var o outcome
	if json.Unmarshal([]byte(text), &o) == nil {
		for _, node := range o.Nodes {
			if len(node.States) > 0 {
				return node, nil
			}
		}
	}
	return report.Node{}, fmt.Errorf("no state ran: %s: %w", text, err)
}

func (b *bench) expect(t *testing.T, want report.NodeStatus, args ...string) report.Node {
	t.Helper()
	node, err := b.run("kminion", args...)
	must.Succeed(t, err)
	if node.Status != want {
		t.Fatalf("%v: got %s, want %s\n%s", args, node.Status, want, said(node))
	}
	return node
}

// converges checks that the apply is as the dry run said, to the letter, and that nothing is left to do after it.
func (b *bench) converges(t *testing.T, args ...string) string {
	t.Helper()
	planned := b.expect(t, report.NodeChanged, append(args, "--dry-run")...)
	applied := b.expect(t, report.NodeChanged, args...)
	for i, s := range applied.States {
		if p := planned.States[i]; s.Status != p.Status || !reflect.DeepEqual(s.Changes, p.Changes) {
			t.Errorf("%s: planned %s %s %v\napplied %s %v", s.ID, p.Status, p.Comment, p.Changes, s.Status, s.Changes)
		}
	}
	b.expect(t, report.NodeOK, args...)
	return said(applied)
}

func said(node report.Node) string {
	var text strings.Builder
	for _, s := range node.States {
		if s.Status != report.OK {
			fmt.Fprintf(&text, "%s %s: %s %v\n", s.Status, s.ID, s.Comment, s.Changes)
		}
	}
	return text.String()
}

func mentions(t *testing.T, text string, want bool, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(text, phrase) != want {
			t.Errorf("want %q to be there: %v, in\n%s", phrase, want, text)
		}
	}
}

func TestAddons(t *testing.T) {
	b := newBench(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"three applies at once wait for the server and agree", b.startTogether},
		{"every manifest of every provider is accepted", b.everyProvider},
		{"an edit is applied as the dry run shows it", b.edit},
		{"kubectl deletes the optional bundles, and nothing else", b.deleteOptional},
		{"a manifest brings its own namespace, kind and account", b.selfContained},
		{"a refused manifest changes nothing and shows no secret", b.refusals},
		{"images come from archives and mirrors", b.images},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (b *bench) startTogether(t *testing.T) {
	mentions(t, said(b.expect(t, report.NodeChanged, "kube-addons", "--dry-run")), true, "unknown coredns-applied")
	b.expect(t, report.NodeChanged, "kube-client-tools")
	var all sync.WaitGroup
	defer all.Wait()
	for i := range 3 {
		all.Go(func() {
			if node, err := b.run(fmt.Sprint("racer", i), "kube-addons"); err != nil || node.Status == report.NodeFailed {
				t.Errorf("%v\n%s", err, said(node))
			}
		})
	}
	b.Await(t, `ls /etc/kubernetes/addons/*.yaml`)
	b.Run(t, `systemctl start apiserver`)
	all.Wait()
	for _, s := range b.expect(t, report.NodeOK, "kube-addons").States {
		if s.Function == "kubernetes.applied" {
			t.Logf("%s: %s, in %.0f ms", s.ID, s.Comment, s.DurationMS)
		}
	}
	mentions(t, b.kubectl(t, `-n kube-system get secret hcloud -o 'jsonpath={.data.token}' | base64 -d`), true, "first-hcloud-token")
}

func (b *bench) everyProvider(t *testing.T) {
	bundles := []string{"kube-addons", "calico", "cluster-autoscaler", "kube-admission-controls", "l7-gcp"}
	for _, b.provider = range []string{"gce", "vagrant", "aws", "azure", "openstack", "hetzner"} {
		mentions(t, b.converges(t, bundles...), false, "not-marked-secret", "bm90LW1hcmtlZC1zZWNyZXQ")
	}
	mentions(t, b.kubectl(t, `get ippools,limitranges -A -o yaml`), true, "cidr: 10.244.0.0/16", "namespace: kube-public")
	mentions(t, b.kubectl(t, `-n kube-system get deployment cluster-autoscaler -o yaml`), true,
		"--cloud-provider=hetzner", "--nodes=1:5:a", "--nodes=0:2:b", "--scale-down-enabled=false", "value: api.lab")

	// What the DNS autoscaler does is allowed, and is not undone.
	b.kubectl(t, `-n kube-system --as system:serviceaccount:kube-system:dns-autoscaler auth can-i update deployments.apps/coredns --subresource scale`)
	b.kubectl(t, `-n kube-system scale deployment coredns --replicas 3`)
	b.expect(t, report.NodeOK, "kube-addons")
}

func (b *bench) edit(t *testing.T) {
	sets := b.sets
	defer func() { b.sets = sets }()
	b.sets = append(b.sets, "dns_autoscaler:nodes_per_replica=4", "coredns:image=localhost/coredns:2")
	mentions(t, b.converges(t, "kube-addons"), true, "--- ConfigMap kube-system/dns-autoscaler", `+  linear: '{"nodesPerReplica":4,"min":2}'`,
		"objects:[Deployment kube-system/coredns]", "+        image: localhost/coredns:2")

	b.sets = append(b.sets, "hcloud:token=second-hcloud-token", "hcloud:network=1234", "hcloud:flags:v=4")
	mentions(t, b.converges(t, "kube-addons"), false, "second-hcloud", "Zmlyc3Qt", "c2Vjb25k")
	const describe = `-n kube-system get deployment hcloud-cloud-controller-manager -o yaml`
	mentions(t, b.kubectl(t, describe), true, "HCLOUD_NETWORK", "--allocate-node-cidrs=true", "--v=4")
	b.sets = sets
	b.converges(t, "kube-addons")
	mentions(t, b.kubectl(t, describe), false, "HCLOUD_NETWORK", "--allocate-node-cidrs", "--v=")

	b.converges(t, "cluster-autoscaler", "--set", "cluster_autoscaler:env=null")

	b.sets = append(b.sets, "hcloud:token=null")
	b.kubectl(t, `-n kube-system delete secret hcloud`)
	mentions(t, said(b.expect(t, report.NodeFailed, "kube-addons")), true, "Set hcloud:token")
	b.kubectl(t, `-n kube-system create secret generic hcloud --from-literal token=mine`)
	b.expect(t, report.NodeOK, "kube-addons")

	b.kubectl(t, `-n kube-system set image deployment/coredns coredns=by-hand`)
	mentions(t, b.converges(t, "kube-addons"), true, "-        image: by-hand")
}

func (b *bench) deleteOptional(t *testing.T) {
	b.expect(t, report.NodeChanged, "kube-addons") // takes back the settings of the step before
	for _, name := range []string{"calico-pool", "calico-endpoint", "cluster-autoscaler", "cluster-autoscaler-env", "l7-gcp", "limit-ranges"} {
		b.kubectl(t, "delete -f /etc/kubernetes/addons/"+name+".yaml")
	}
	left := b.kubectl(t, `get -A -o name deployments,services,configmaps,secrets,serviceaccounts,limitranges,ippools,clusterroles,roles`)
	mentions(t, left, false, "ippool", "services-endpoint", "cluster-autoscaler", "glbc", "default-http-backend", "limitrange")
	b.expect(t, report.NodeOK, "kube-addons")
}

// manifest makes the SLS `own` apply a text.
func (b *bench) manifest(t *testing.T, text string) {
	t.Helper()
	b.share(t, "stand-ins/own.sls", "own:\n  kubernetes.applied:\n    - source: salt://own.yaml\n    - wait: 2\n")
	b.share(t, "stand-ins/own.yaml", text)
}

const selfContained = `{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: own}, stringData: {a: hunter1, b: hunter2}}
---
{apiVersion: example.com/v1, kind: Goose, metadata: {name: g, namespace: own}, spec: {mode: 0644, wild: yes}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: own}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: geese.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Goose, plural: geese}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

func (b *bench) selfContained(t *testing.T) {
	b.manifest(t, selfContained)
	mentions(t, b.converges(t, "own"), false, "hunter", "aHVudGVy")
	mentions(t, b.kubectl(t, `-n own get goose g -o 'jsonpath={.spec}'`), true, `{"mode":420,"wild":true}`)

	b.manifest(t, strings.Replace(selfContained, "{a: hunter1, b: hunter2}", "{a: hunter3}", 1))
	text := b.converges(t, "own")
	mentions(t, text, true, "+  a: (hidden, changed)", "-  b: (hidden)")
	mentions(t, text, false, "hunter", "aHVudGVy")
	mentions(t, b.kubectl(t, `-n own get secret s -o 'jsonpath={.data}'`), true, `{"a":"aHVudGVyMw=="}`)

	b.podAfterItsAccount(t)
}

func (b *bench) podAfterItsAccount(t *testing.T) {
	b.manifest(t, `{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}},
  {apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {serviceAccountName: runner, containers: [{name: c, image: i}]}}]}`)
	mentions(t, said(b.expect(t, report.NodeChanged, "own", "--dry-run")), true, "unknown own", "Pod default/p")
	b.expect(t, report.NodeChanged, "own")
	b.expect(t, report.NodeOK, "own")
}

func (b *bench) refusals(t *testing.T) {
	const first = "{apiVersion: v1, kind: ConfigMap, metadata: {name: never}}\n---\n"
	for text, want := range map[string]string{
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, dta: {}}`:                           "own.yaml:3: ConfigMap default/c: ",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, namespace: nowhere}}`:                `"nowhere" not found`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: never, namespace: default}}`:            "also at line 1",
		`{apiVersion: extensions/v1beta1, kind: Deployment, metadata: {name: d}}`:                   "does not serve this kind",
		`{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {a: [hunter2]}}`:                 "Secret default/s: refused with",
		`{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {"not a key": "hunter2"}}`: "FieldValueInvalid",
	} {
		b.manifest(t, first+text)
		for _, args := range [][]string{{"own", "--dry-run"}, {"own"}} {
			failure := said(b.expect(t, report.NodeFailed, args...))
			mentions(t, failure, true, want)
			mentions(t, failure, false, "hunter", "aHVudGVy")
		}
	}
	mentions(t, b.kubectl(t, `get configmaps`), false, "never")
}
