package pki_test

import (
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/pki"
	"kmaster/minion/engine"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestARotationRunsOnlyWhatFollowsFromTheKeys(t *testing.T) {
	m, node := newMaster(t), statetest.New(t, `
ca: {pki.ca: [name: $DIR/ca.crt, ca: site]}
cert: {pki.certificate: [name: $DIR/web.crt, key: $DIR/web.key, policy: web]}
key-copy: {file.managed: [name: $DIR/copy.key, source: $DIR/web.key]}
conf: {file.managed: [name: $DIR/conf, contents: good]}
client: {cmd.wait: [name: 'true', watch: [ca, conf]]}
server: {cmd.wait: [name: 'true', watch: [key-copy]]}
`)
	node.Job.Authority = m
	node.Apply()
	node.Seed(map[string]string{"conf": "0644 by hand"})
	node.Job.WholeTop, node.Job.Mode = false, engine.RotateKeys
	phase := func(cas int, want ...string) {
		t.Helper()
		outcome := node.Outcome(t.Context(), false)
		if got := statetest.Statuses(outcome.Node); !slices.Equal(got, want) || strings.Count(node.Files()["ca.crt"], "BEGIN") != cas {
			t.Fatalf("want %q and %d certificates, got %s\n%s", want, cas, statetest.Describe(outcome.Node), node.Files()["ca.crt"])
		}
		if held := outcome.Keys.Keys; len(held) != 1 || !slices.Equal(held[0].OnTrust, []string{"client"}) || !slices.Equal(held[0].OnReissue, []string{"key-copy", "server"}) {
			t.Fatalf("it says that it holds %v", held)
		}
	}
	next, oldKey := must.Get(pki.NewNamedAuthority("site")), node.Files()["web.key"]
	m.trusted = [][]byte{m.ca.Certificate.Raw, next.Certificate.Raw}
	phase(2, "changed ca", "ok cert", "changed client")
	m.ca = next
	phase(2, "ok ca", "changed cert", "changed key-copy", "changed server")
	m.trusted = nil
	phase(1, "changed ca", "ok cert", "changed client")
	if files := node.Files(); files["web.key"] == oldKey || files["copy.key"][5:] != files["web.key"][5:] || files["conf"] != "0644 by hand" {
		t.Errorf("got %q", files)
	}
}

func TestARotationKeepsAPrivateKeyThatAnotherStateHas(t *testing.T) {
	m, node := newMaster(t), statetest.New(t, `
a: {pki.certificate: [name: $DIR/a.crt, key: $DIR/web.key, policy: web]}
b: {pki.certificate: [name: $DIR/b.crt, key: $DIR/web.key, policy: web]}
`)
	node.Job.Authority = m
	node.Apply()
	key := node.Files()["web.key"]
	m.ca = must.Get(pki.NewNamedAuthority("site"))
	if said := statetest.Describe(node.Apply("changed a", "changed b")); !strings.Contains(said, "The private key is kept") || node.Files()["web.key"] != key {
		t.Errorf("got %s", said)
	}
	node.Apply("ok a", "ok b")
}
