package fleet

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/internal/api/wire"
	"kmaster/test/must"
)

const rotatedTop = `
base: {'*': [node], 'role:master': [master]}
rollout: [{target: 'role:master', batch: 1}]
certificates:
  web: {ca: site, target: '*', common_name: '{id}', usages: [server], names: ['{id}']}
  db: {ca: db, target: 'role:master', common_name: db, usages: [server]}
shared_keys:
  tokens: {target: 'role:master'}
`

// rotated is a tree whose "service" loads its files only when it restarts, and logs each restart in a shared folder.
// It fails to start while the file ID.broken is there.
func rotated(dir, settings string) files {
	return files{
		"top.sls.yaml": rotatedTop + settings,
		"states/node.sls": strings.ReplaceAll(`
ca: {pki.ca: [name: $N/ca.crt, ca: site, makedirs: true]}
cert: {pki.certificate: [name: $N/web.crt, key: $N/web.key, policy: web]}
other: {file.managed: [name: $N/other, contents: managed]}
web:
  cmd.wait:
    - name: >-
        test ! -e $N.broken && cat $N/ca.crt $N/web.crt $N/web.key | sed 's/^/{{ grains.id }} /' >$N/load &&
        echo >>$N/load && cat $N/load >>`+dir+`/loaded
    - watch: [ca, cert]
`, "$N", dir+"/{{ grains.id }}"),
		"states/master.sls": strings.ReplaceAll(`
db-cert: {pki.certificate: [name: $N/db.crt, key: $N/db.key, policy: db]}
tokens: {pki.shared_key: [name: $N/tokens.key, key: tokens, public: $N/tokens.pub]}
signer: {cmd.wait: [name: cat $N/tokens.pub | grep -c BEGIN >>$N/signer, watch: [tokens]]}
`, "$N", dir+"/{{ grains.id }}"),
		"states/after.sls": fmt.Sprintf("log: {salt.function: [name: cmd.run, tgt: m1, arg: ['test ! -e %s/hook.broken && echo ran >>%[1]s/hook']]}", dir),
	}
}

// rotating is a cluster that has that tree.
type rotating struct {
	*cluster
	dir   string
	nodes map[string]*node
}

func newRotating(t *testing.T, settings string) rotating {
	r := rotating{newCluster(t), t.TempDir(), map[string]*node{}}
	r.join("m1", "master")
	r.join("m2", "master")
	r.join("w")
	r.apply(rotated(r.dir, settings)).want(t, statuses{"m1": "changed", "m2": "changed", "w": "changed"})
	return r
}

func (r rotating) join(id string, roles ...string) {
	r.nodes[id] = r.newNode(id, roles...)
	r.nodes[id].Drift = wire.DriftRepair
	r.nodes[id].start()
}

func (r rotating) file(name string) string { return contents(filepath.Join(r.dir, name)) }

func (r rotating) put(name string) {
	must.Succeed(r.t, os.WriteFile(filepath.Join(r.dir, name), nil, 0o600))
}

func (r rotating) remove(name string) { must.Succeed(r.t, os.Remove(filepath.Join(r.dir, name))) }

func (c *cluster) rotate(selection client.KeySelection) string {
	return must.Get(c.RotateKeys(c.ctx, selection, "")).ID
}

func keysNamed(names ...string) client.KeySelection { return client.KeySelection{Names: names} }

func (c *cluster) awaitRotation(id, what string, holds func(client.Rotation) bool) (rotation client.Rotation) {
	c.t.Helper()
	must.EventuallySucceed(c.t, "the rotation "+what, func() (err error) {
		if rotation, err = c.Rotation(c.ctx, id); err == nil && !holds(rotation) {
			err = fmt.Errorf("it is %+v", rotation)
		}
		return err
	})
	return rotation
}

func (c *cluster) awaitRotationStatus(id string, status client.RotationStatus) client.Rotation {
	c.t.Helper()
	return c.awaitRotation(id, "is "+string(status), func(r client.Rotation) bool { return r.Status == status })
}

func (c *cluster) key(id string) client.Key {
	keys := must.Get(c.Keys(c.ctx))
	return keys[slices.IndexFunc(keys, func(key client.Key) bool { return key.ID == id })]
}

// loadedFiles is what a service has in memory.
type loadedFiles struct {
	cas  *x509.CertPool
	cert *x509.Certificate
}

// replay goes through the restarts, after each of which every service must trust every other. It counts them by node.
func (r rotating) replay(except ...string) map[string]int {
	r.t.Helper()
	running, restarts := map[string]loadedFiles{}, map[string]int{}
	for load := range strings.SplitSeq(strings.TrimSpace(r.file("loaded")), "\n\n") {
		id, _, _ := strings.Cut(load, " ")
		text := strings.ReplaceAll("\n"+load, "\n"+id+" ", "\n")
		at := strings.LastIndex(text, "-----BEGIN CERTIFICATE")
		files := loadedFiles{x509.NewCertPool(), must.Get(tls.X509KeyPair([]byte(text[at:]), []byte(text[at:]))).Leaf}
		files.cas.AppendCertsFromPEM([]byte(text[:at]))
		if restarts[id]++; !slices.Contains(except, id) {
			running[id] = files
		}
		for a, client := range running {
			for b, server := range running {
				if _, err := server.cert.Verify(x509.VerifyOptions{Roots: client.cas}); err != nil {
					r.t.Fatalf("after restart %d of %s, %s does not trust %s: %v", restarts[id], id, a, b, err)
				}
			}
		}
	}
	return restarts
}

func (r rotating) wantOnlyTheNewCA(old string) {
	r.t.Helper()
	for id := range r.nodes {
		if ca := r.file(id + "/ca.crt"); ca == old || ca != r.file("m1/ca.crt") || strings.Count(ca, "BEGIN") != 1 {
			r.t.Fatalf("%s has %s", id, ca)
		}
	}
}

func TestARotationNeverBreaksTrustAndDoesWhatItsPreviewSays(t *testing.T) {
	t.Parallel()
	r := newRotating(t, "key_rotation:\n  site: {after_trust: after, breaks: Old bookmarks.}\n  tokens: {after_trust: after, after_drop: [after]}\n")
	before := map[string]string{}
	for _, name := range []string{"w/ca.crt", "w/web.key", "m1/tokens.key", "m1/db.key"} {
		before[name] = r.file(name)
	}
	if site, db := r.key("ca/site"), r.key("ca/db"); !slices.Equal(site.Nodes, []string{"m1", "m2", "w"}) || !slices.Equal(db.Nodes, []string{"m1", "m2"}) {
		t.Fatalf("got %+v and %+v", site, db)
	}
	preview := fmt.Sprint(must.Get(r.PreviewRotation(r.ctx, keysNamed("tokens", "ca/site"))).Phases)
	for _, want := range []string{"react: signer, web [m1 m2]", "react: web [w]", "workflow after runs", "this stops working: Old bookmarks []"} {
		if !strings.Contains(preview, want) {
			t.Errorf("%q is not in %s", want, preview)
		}
	}
	if r.key("ca/site").Rotation != nil {
		t.Fatal("a preview has started a rotation")
	}

	r.awaitRotationStatus(r.rotate(keysNamed("tokens", "ca/site")), client.RotationSucceeded)
	if got := r.replay(); got["m1"] != 4 || got["m2"] != 4 || got["w"] != 4 {
		t.Errorf("each should have started once and restarted once in each phase: %v", got)
	}
	r.wantOnlyTheNewCA(before["w/ca.crt"])
	for name, old := range before {
		if same := r.file(name) == old; same != (name == "m1/db.key") {
			t.Errorf("%s is the same: %v", name, same)
		}
	}
	if r.file("m1/signer") != "1\n2\n2\n1\n" || r.file("m1/tokens.key") != r.file("m2/tokens.key") || r.file("hook") != "ran\nran\n" {
		t.Errorf("the signer saw %q public keys, and the workflow %q", r.file("m1/signer"), r.file("hook"))
	}
	if key := r.key("ca/site"); key.Version != 2 || len(key.Behind) > 0 || r.master.Store.Key("CA site") != nil {
		t.Errorf("got %+v, or the old key is still stored", key)
	}
	// Drift repair must put back the new certificate, and an apply has nothing left to do.
	r.remove("w/ca.crt")
	must.Eventually(t, "the CA is repaired", func() bool { return r.file("w/ca.crt") == r.file("m1/ca.crt") })
	r.nodes["w"].awaitDrifted()
	r.apply(rotated(r.dir, "")).want(t, statuses{"m1": "ok", "m2": "ok", "w": "ok"})
}

func TestARotationWaitsForAnOfflineNodeOrLeavesItToCatchUp(t *testing.T) {
	t.Parallel()
	r := newRotating(t, "key_rotation: {site: {}, db: {}}")
	old := r.file("w/ca.crt")
	r.nodes["w"].stop()
	r.awaitRotationStatus(r.rotate(keysNamed("db")), client.RotationSucceeded) // w does not hold it

	id := r.rotate(keysNamed("site"))
	waiting := r.awaitRotation(id, "waits", func(r client.Rotation) bool { return len(r.Waits) > 0 })
	if w := waiting.Waits[0]; !w.Offline || !slices.Equal(w.Names, []string{"w"}) || r.file("m1/ca.crt") != old {
		t.Fatalf("it waits for %+v, and m1 has %s", waiting.Waits, r.file("m1/ca.crt"))
	}
	_, err := r.RotateKeys(r.ctx, keysNamed("tokens"), "")
	must.FailWith(t, err, "`kmaster keys rotate ca/site` follows or resumes it")

	if again := r.rotate(client.KeySelection{Names: []string{"site"}, SkipOffline: true}); again != id {
		t.Fatalf("%s was started in place of %s", again, id)
	}
	if done := r.awaitRotationStatus(id, client.RotationSucceeded); !slices.Equal(done.Skipped, []string{"w"}) || !slices.Equal(r.key("ca/site").Behind, done.Skipped) {
		t.Fatalf("got %+v", done)
	}
	r.nodes["w"].start()
	must.Eventually(t, "w has caught up", func() bool { return len(r.key("ca/site").Behind) == 0 })
	r.wantOnlyTheNewCA(old)
	r.replay("w")
}

func TestARotationStopsAtAFailureAndResumesAfterARestart(t *testing.T) {
	t.Parallel()
	r := newRotating(t, "key_rotation: {site: {after_reissue: after}}")
	old := r.file("w/ca.crt")
	r.put("m1.broken")
	r.put("hook.broken")
	id := r.rotate(keysNamed("site"))
	if stopped := r.awaitRotationStatus(id, client.RotationStopped); !strings.Contains(stopped.Error, "m1 ended failed") || r.file("m2/ca.crt") != old {
		t.Fatalf("got %+v, and m2 has %s", stopped, r.file("m2/ca.crt"))
	}

	// A node that joins meanwhile, and one with a hotfix, are holders too.
	r.remove("m1.broken")
	r.join("late")
	r.run(client.Spec{Kind: client.Apply, Revision: r.upload(rotated(r.dir, "")), Target: "late", Wait: must.Patience}).want(t, statuses{"late": "changed"})
	fix := rotated(r.dir, "")
	fix["states/fix.sls"] = fmt.Sprintf("extra: {pki.ca: [name: %s/extra.crt, ca: site]}", r.dir)
	r.run(client.Spec{Kind: client.Apply, Revision: r.upload(fix), Target: "w", SLS: []string{"fix"}, Wait: must.Patience}).want(t, statuses{"w": "changed"})
	r.stopMaster()
	r.startMaster()
	r.rotate(keysNamed("site"))
	stopped := r.awaitRotation(id, "stops again", func(r client.Rotation) bool { return r.Status == client.RotationStopped && r.Phase == "reissue" })
	if !strings.Contains(stopped.Error, "the workflow after ended failed") {
		t.Fatalf("got %+v", stopped)
	}

	r.remove("hook.broken")
	r.rotate(keysNamed("site"))
	r.awaitRotationStatus(id, client.RotationSucceeded)
	r.wantOnlyTheNewCA(old)
	r.replay()
	if r.file("extra.crt") != r.file("m1/ca.crt") || r.file("hook") != "ran\n" {
		t.Errorf("the hotfix has %s, and the workflow %q", r.file("extra.crt"), r.file("hook"))
	}
}

func TestARotationOutlivesItsLeader(t *testing.T) {
	t.Parallel()
	r := newRotating(t, "key_rotation: {site: {}, db: {}}")
	old, addresses := r.file("w/ca.crt"), r.grow()
	for _, n := range r.nodes {
		must.Eventually(t, "the node has heard of the new masters", func() bool { return strings.Contains(contents(n.DataDir+"/masters.json"), addresses[2]) })
	}
	id := r.rotate(keysNamed("site"))
	r.awaitRotation(id, "has left its first phase", func(r client.Rotation) bool { return r.Position > 0 })
	r.stopMaster()
	r.Client = r.connect(addresses[1], must.Patience)
	r.awaitRotationStatus(id, client.RotationSucceeded)
	r.wantOnlyTheNewCA(old)
	r.replay()
}

func TestAKeyThatKeyRotationLacksIsRefused(t *testing.T) {
	t.Parallel()
	r := newRotating(t, "key_rotation: {db: {}}")
	_, err := r.PreviewRotation(r.ctx, keysNamed("site", "db"))
	must.FailWith(t, err, "no entry under key_rotation for ca/site, so")
	_, err = r.RotateKeys(r.ctx, client.KeySelection{All: true}, "")
	must.FailWith(t, err, "no entry under key_rotation for ca/site, shared/tokens, so")
	if key := r.key("ca/site"); key.Version != 1 || key.Rotation != nil {
		t.Fatalf("got %+v", key)
	}

	r.apply(rotated(r.dir, "key_rotation:\n  ca/site:\n")).want(t, statuses{"m1": "ok", "m2": "ok", "w": "ok"})
	r.awaitRotationStatus(r.rotate(keysNamed("site")), client.RotationSucceeded)
}

func TestANameThatSeveralKeysHaveIsRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("a")
	c.apply(files{
		"top.sls.yaml": "base: {'*': [a]}\nshared_keys: {seal: {target: '*'}}\ncertificates: {a: {ca: seal, target: '*', common_name: a, usages: [client]}}\n" +
			"key_rotation: {shared/seal: {}}",
		"states/a.sls": "/ca: {pki.ca: [ca: seal]}\n/key: {pki.shared_key: [key: seal]}",
	}).want(t, statuses{"a": "changed"})
	for name, want := range map[string]string{"seal": "write own/seal or ca/seal or shared/seal", "ca/sael": `did you mean "ca/seal"`} {
		_, err := c.RotateKeys(c.ctx, keysNamed(name), "")
		must.FailWith(t, err, want)
	}
	c.awaitRotationStatus(c.rotate(keysNamed("shared/seal")), client.RotationSucceeded)
	if ca, shared := c.key("ca/seal"), c.key("shared/seal"); ca.Version != 1 || shared.Version != 2 {
		t.Errorf("got %+v and %+v", ca, shared)
	}
}
