package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/test/must"
)

const policies = `
certificates:
  kubelet: {ca: kubernetes, target: '*', common_name: 'system:node:{id}', organizations: [system:nodes], usages: [client, server], names: ['{id}'], days: 30}
  api: {ca: kubernetes, target: 'role:master', common_name: api, usages: [server], names: [localhost, 127.0.0.1], extra_names: true}
shared_keys:
  tokens: {target: 'role:master'}
base:
  '*': [node]
  'role:master': [master]
`

func certified() files {
	return files{
		"top.sls.yaml": policies,
		"states/node.sls": `
/pki/ca.crt:
  pki.ca: [ca: kubernetes, makedirs: true]
/pki/node.crt:
  pki.certificate: [key: /pki/node.key, policy: kubelet]
restart:
  test.succeed_with_changes: [onchanges: [pki: /pki/node.crt]]
/pki/node.key:
  file.exists
`,
		"states/master.sls": `
/pki/api.crt:
  pki.certificate: [key: /pki/api.key, policy: api, alt_names: [API.example.com, 10.96.0.1]]
/pki/tokens.key:
  pki.shared_key: [key: tokens, public: /pki/tokens.pub]
`,
	}
}

// verified returns a node's certificate, once it matches its key and chains to the CA on disk.
func (n *node) verified(name string, options x509.VerifyOptions) *x509.Certificate {
	t := n.cluster.t
	t.Helper()
	pair, err := tls.X509KeyPair([]byte(n.file("pki/"+name+".crt")), []byte(n.file("pki/"+name+".key")))
	must.Succeed(t, err)
	options.Roots = x509.NewCertPool()
	options.Roots.AddCert(must.Get(pki.ParseCertificate(n.file("pki/ca.crt"))))
	_, err = pair.Leaf.Verify(options)
	must.Succeed(t, err)
	return pair.Leaf
}

func words(node report.Node) (lines []string) {
	for _, s := range node.States {
		lines = append(lines, fmt.Sprint(s.ID, " ", s.Status, " ", s.Comment, " ", s.Changes))
	}
	return lines
}

// foretold applies a tree after a dry run, which must have said the same.
func (c *cluster) foretold(content files) outcome {
	c.t.Helper()
	dry, applied := c.run(client.Spec{Kind: client.Apply, Revision: c.upload(content), DryRun: true, Wait: must.Patience}), c.apply(content)
	for id, node := range applied.nodes {
		if want, got := words(node), words(dry.nodes[id]); !slices.Equal(want, got) {
			c.t.Fatalf("on %s the dry run said\n%s\nand the apply\n%s", id, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	return applied
}

func TestCertificatesFromFirstUseToRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	m1, m2, w := c.staged("m1", "master"), c.staged("m2", "master"), c.staged("w")

	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(certified()), DryRun: true, Wait: must.Patience}).want(t, statuses{"m1": "changed", "m2": "changed", "w": "changed"})
	_, err := c.CertifyKubernetesUser(c.ctx, client.KubernetesUser{CA: "kubernetes", TTL: time.Hour})
	must.FailWith(t, err, "there is no CA")
	if written := must.Get(os.ReadDir(m1.Root)); len(written) > 0 {
		t.Fatalf("a dry run wrote %v", written)
	}

	first := c.foretold(certified())
	first.want(t, statuses{"m1": "changed", "m2": "changed", "w": "changed"})
	cert := w.verified("node", x509.VerifyOptions{DNSName: "w", KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	if got := cert.Subject.String(); got != "CN=system:node:w,O=system:nodes" {
		t.Errorf("the subject is %s", got)
	}
	for _, name := range []string{"localhost", "127.0.0.1", "api.example.com", "10.96.0.1"} {
		m2.verified("api", x509.VerifyOptions{DNSName: name})
	}
	if m1.file("pki/ca.crt") != w.file("pki/ca.crt") || m1.file("pki/tokens.key") != m2.file("pki/tokens.key") || !strings.Contains(m1.file("pki/tokens.pub"), "PUBLIC KEY") {
		t.Error("nodes that raced to the first use got different keys")
	}
	if node, _, _ := c.Node(c.ctx, "w"); !node.Renewal.Equal(cert.NotAfter.Add(-10 * 24 * time.Hour)) {
		t.Errorf("the master expects a renewal at %s of a certificate that ends at %s", node.Renewal, cert.NotAfter)
	}

	c.stopMaster()
	for _, name := range []string{"pki/node.key", "pki/tokens.key"} {
		if mode := must.Get(os.Stat(filepath.Join(m1.Root, name))).Mode(); mode != 0o600 {
			t.Errorf("%s has the mode %s", name, mode)
		}
		secret := strings.Split(m1.file(name), "\n")[1]
		if strings.Contains(fmt.Sprint(first.nodes), secret) || holds(c.config.DataDir, secret) || holds(m1.DataDir, secret) {
			t.Errorf("%s is in a report or a data folder", name)
		}
	}
	c.startMaster()
	shared := m1.file("pki/tokens.key")
	must.Succeed(t, os.Remove(filepath.Join(m1.Root, "pki/tokens.key")))
	c.foretold(certified()).want(t, statuses{"m1": "changed", "m2": "ok", "w": "ok"})
	if m1.file("pki/tokens.key") != shared {
		t.Error("the shared key did not survive a restart")
	}
}

func holds(dir, text string) (found bool) {
	must.Get(0, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		found = found || strings.Contains(contents(path), text)
		return err
	}))
	return found
}

func TestACertificateFollowsItsPolicy(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	w, content := c.staged("w"), certified()
	c.apply(content).want(t, statuses{"w": "changed"})
	key := w.file("pki/node.key")
	for _, step := range []struct{ from, to, reason string }{
		{"[system:nodes]", "[b, a]", "differs in its subject"},
		{"[client, server]", "[server]", "differs in its usages"},
		{"names: ['{id}']", "names: ['{id}', '{id}.Example.com', '::0001']", "differs in its names"},
		{"days: 30", "days: 31", "differs in its days"},
		{"kubelet: {ca: kubernetes", "kubelet: {ca: other", "from another CA"},
	} {
		content["top.sls.yaml"] = strings.Replace(content["top.sls.yaml"], step.from, step.to, 1)
		states := c.foretold(content).nodes["w"].States
		if !strings.Contains(states[1].Comment, step.reason) || states[2].Status != report.Changed || w.file("pki/node.key") != key {
			t.Fatalf("with %s, want a renewal that keeps the key and triggers: %+v", step.to, states)
		}
		c.apply(content).want(t, statuses{"w": "ok"})
	}
}

func TestADryRunForeseesRefusals(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	w, content := c.staged("w"), certified()
	content["states/node.sls"] = `
include: [master]
/a.crt: {pki.certificate: [key: /a.key, policy: kubelet, alt_names: m1]}
/b.crt: {pki.certificate: [key: /b.key, policy: kublet]}
/c.crt: {pki.ca: [ca: etcd]}
`
	states := c.foretold(content).nodes["w"].States
	for i, want := range []string{
		`the policy api is for "role:master", which w does not match`, "the shared key tokens is for", "allows no extra names", "kubelet", `has the CA "etcd"`,
	} {
		if states[i].Status != report.Failed || !strings.Contains(states[i].Comment, want) {
			t.Errorf("want a failure with %q: %+v", want, states[i])
		}
	}
	if written := must.Get(os.ReadDir(w.Root)); len(written) > 0 {
		t.Errorf("refused states wrote %v", written)
	}
}
