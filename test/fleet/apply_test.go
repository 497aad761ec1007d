package fleet

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	"kmaster/test/must"
)

func TestDesiredStateMovesOnlyWithASuccessfulWholeApply(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a := c.staged("a")
	c.staged("b")
	first, second := c.upload(motd("one\n")), c.upload(motd("two\n"))
	broken := motd("three\n")
	broken["states/motd.sls"] += "{% if grains.id == 'b' %}x: test.fail_without_changes{% endif %}\n"
	third := c.upload(broken)

	for _, step := range []struct {
		name               string
		spec               client.Spec
		want               statuses
		motd, a, b, global string
	}{
		{"dry run", client.Spec{Revision: first, DryRun: true}, statuses{"a": "changed", "b": "changed"}, "", "", "", ""},
		{"apply", client.Spec{Revision: first}, statuses{"a": "changed", "b": "changed"}, "one\n", first, first, first},
		{"again", client.Spec{Revision: first}, statuses{"a": "ok", "b": "ok"}, "one\n", first, first, first},
		{"named SLS", client.Spec{Revision: second, SLS: []string{"motd"}}, statuses{"a": "changed", "b": "changed"}, "two\n", first, first, first},
		{"one node", client.Spec{Revision: second, Target: "a"}, statuses{"a": "ok"}, "two\n", second, first, first},
		{"one fails", client.Spec{Revision: third}, statuses{"a": "changed", "b": "failed"}, "three\n", third, first, first},
	} {
		step.spec.Kind, step.spec.Wait = client.Apply, must.Patience
		c.run(step.spec).want(t, step.want)
		nodes, global := must.Get(c.Nodes(c.ctx, "")), ""
		if found := must.Get(c.Preview(c.ctx, client.Spec{Kind: client.Apply})).FleetDefault; found != nil {
			global = found.ID
			if found.Commit != "abc123" {
				t.Errorf("%s: the fleet default has the commit %q", step.name, found.Commit)
			}
		}
		if a.file("etc/motd") != step.motd || nodes[0].Revision != step.a || nodes[1].Revision != step.b || global != step.global {
			t.Fatalf("%s: motd %q, nodes %+v, fleet default %q", step.name, a.file("etc/motd"), nodes, global)
		}
	}
}

func TestANodeThatItsTargetNoLongerSelectsRunsNothing(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	inZone := func(n *node, zone string) { must.Succeed(t, os.WriteFile(n.GrainsFile, []byte("zone: "+zone), 0o600)) }
	stays, moves := c.newNode("stays"), c.newNode("moves")
	for _, n := range []*node{stays, moves} {
		n.Root, n.GrainsFile = t.TempDir(), filepath.Join(t.TempDir(), "grains.yaml")
		inZone(n, "a")
		n.start()
	}
	moves.stop()
	inZone(moves, "b")
	spec := client.Spec{Kind: client.Apply, Wait: must.Patience, Revision: c.upload(motd("zone a\n")), Target: "G@zone:a"}
	job := c.submit(spec)
	moves.start()
	c.await(job).want(t, statuses{"stays": "changed", "moves": "failed"})
	if _, err := os.Stat(filepath.Join(moves.Root, "etc/motd")); err == nil {
		t.Error("the node that left the zone was changed")
	}
	c.run(spec).want(t, statuses{"stays": "ok"})

	must.Get(c.SetNode(c.ctx, "moves", client.NodeChange{Roles: &[]string{"node"}}))
	moves.stop()
	moves.awaitOnline(false)
	spec.Target = "role:node"
	job = c.submit(spec)
	must.Get(c.SetNode(c.ctx, "moves", client.NodeChange{Roles: &[]string{"master"}}))
	moves.start()
	c.await(job).want(t, statuses{"moves": "failed"})
}

func TestANodeCannotChooseItsRoleProviderOrID(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	boss := c.staged("boss", "master")
	liar := c.newNode("liar", "node")
	liar.Root, liar.GrainsFile = t.TempDir(), filepath.Join(t.TempDir(), "grains.yaml")
	claim := func(more string) {
		must.Succeed(t, os.WriteFile(liar.GrainsFile, []byte("id: boss\nrack: '{{ 6 * 7 }}'\n"+more), 0o600))
	}
	claim("")
	liar.start()
	tree := files{
		"top.sls.yaml":    "base:\n  '*': [who]\n  'role:master or provider:gce': [etcd]\n",
		"pillar/top.sls":  "base:\n  'G@roles:master or G@cloud:gce or boss': [keys]\n",
		"pillar/keys.sls": "key: crown\n",
		"states/etcd.sls": "/etcd:\n  file.managed:\n    - contents: member\n",
		"states/who.sls": "/who:\n  file.managed:\n    - contents: >\n        {{ grains.id }} {{ grains.roles | join }} " +
			"{{ grains.get('cloud') }} {{ pillar.get('key') }} {{ grains.get('rack') }}\n",
	}
	c.apply(tree).want(t, statuses{"boss": "changed", "liar": "changed"})
	if got := boss.file("who") + boss.file("etcd"); got != "boss master None crown None\nmember\n" {
		t.Errorf("the master node got %q", got)
	}
	if got := liar.file("who") + liar.file("etcd"); got != "liar node None None {{ 6 * 7 }}\n" {
		t.Errorf("the node that claimed to be a master got %q", got)
	}
	claim("roles: [master]\ncloud: gce\n") // its minion refuses these, but reports them all the same
	c.apply(tree).want(t, statuses{"boss": "ok", "liar": "failed"})
	for target, want := range map[string]string{"role:master": "boss", "G@id:boss": "boss", "I@key:crown": "boss", "G@rack:*6*": "liar"} {
		if nodes := must.Get(c.Nodes(c.ctx, target)); len(nodes) != 1 || nodes[0].ID != want {
			t.Errorf("%s selects %+v, want %s", target, nodes, want)
		}
	}

	claim("")
	must.Get(c.SetNode(c.ctx, "liar", client.NodeChange{Roles: &[]string{"master"}}))
	c.apply(tree).want(t, statuses{"boss": "ok", "liar": "changed"})
	if _, grains, err := c.Node(c.ctx, "liar"); err != nil || value.Repr(grains.Get("roles")) != "['master']" || liar.file("etcd") == "" {
		t.Errorf("after `nodes set`: grains %v, error %v", grains, err)
	}
}

func TestABrokenPillarFailsOnlyItsNodeWithFileAndLine(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("good")
	bad := c.staged("bad")
	c.staged("idle")
	tree := motd("hello\n")
	tree["top.sls.yaml"] = "base:\n  'not idle': [motd]\n"
	tree["pillar/top.sls"] = "base:\n  bad: [broken]\n"
	tree["pillar/broken.sls"] = "a: 1\nb: {{ missing }}\n"
	o := c.apply(tree)
	o.want(t, statuses{"good": "changed", "bad": "failed", "idle": "ok"})
	must.FailWith(t, o.nodes["bad"].Errors, "pillar/broken.sls:2")
	must.FailWith(t, o.nodes["idle"].Warnings, "gives this node nothing")
	if o.Status != report.JobFailed || bad.file("etc/motd") != "" {
		t.Errorf("the job is %s, and the bad node has %q", o.Status, bad.file("etc/motd"))
	}
}

func TestSecretsAndKeysAreNotInTheMastersLog(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.staged("a")
	revision := c.upload(files{
		"top.sls.yaml":    "base:\n  '*': [app]\n",
		"pillar/top.sls":  "base:\n  '*': [keys]\n",
		"pillar/keys.sls": "password: !secret marker-in-pillar\n",
		"states/app.sls":  "/app:\n  file.managed:\n    - contents: {{ pillar.password }} {{ pillar.pin }}\n",
	})
	o := c.run(client.Spec{Kind: client.Apply, Revision: revision, Set: []string{"pin=marker-in-set"}, Wait: must.Patience})
	o.want(t, statuses{"a": "changed"})
	if got := n.file("app"); got != "marker-in-pillar marker-in-set\n" {
		t.Errorf("the file holds %q", got)
	}
	if diff, _ := o.nodes["a"].States[0].Changes["diff"].(string); strings.Contains(diff, "marker") {
		t.Errorf("the diff shows a secret: %s", diff)
	}
	c.stopMaster()
	must.Succeed(t, filepath.WalkDir(filepath.Join(c.config.DataDir, "raft"), func(path string, entry fs.DirEntry, err error) error {
		for _, marker := range []string{"marker-in", "PRIVATE KEY", strings.Split(n.Token, ".")[2]} {
			if err == nil && !entry.IsDir() && bytes.Contains(must.Get(os.ReadFile(path)), []byte(marker)) {
				t.Errorf("%s holds %s", path, marker)
			}
		}
		return err
	}))
}

func TestFilesTravelOnceAndOnlyWhereNeeded(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	uplink := newRelay(t, c.admin.Master)
	c.Client = c.connect(uplink.address, must.Patience)
	n := c.newNode("a")
	n.Root = t.TempDir()
	link := n.behindRelay()
	const size = 1 << 20
	tree := motd(strings.Repeat("m", size))
	tree["states/unused.bin"] = strings.Repeat("u", size)

	moved := func(when string, uploaded, fetched int64) {
		t.Helper()
		if up, down := uplink.up.Swap(0)/size, link.down.Swap(0)/size; up != uploaded || down != fetched || n.file("etc/motd") != tree["states/motd.txt"] {
			t.Fatalf("%s: %d MiB were uploaded and %d fetched, want %d and %d and the right file", when, up, down, uploaded, fetched)
		}
	}
	c.apply(tree).want(t, statuses{"a": "changed"})
	moved("at first", 2, 1)
	tree["states/note.txt"] = "another revision"
	c.apply(tree).want(t, statuses{"a": "ok"})
	moved("after a small edit", 0, 0)

	damage := func(dataDir, text string) {
		must.Succeed(t, os.WriteFile(filepath.Join(dataDir, "blobs", blob.Sum([]byte(text))), bytes.Repeat([]byte("x"), len(text)), 0o600))
	}
	damage(n.DataDir, tree["states/motd.txt"])
	damage(n.DataDir, tree["states/motd.sls"])
	must.Succeed(t, os.Remove(filepath.Join(n.Root, "etc/motd")))
	c.apply(tree).want(t, statuses{"a": "changed"})
	moved("with a damaged cache", 0, 1)

	damage(n.DataDir, tree["states/motd.sls"])
	damage(c.config.DataDir, tree["states/motd.sls"])
	c.apply(tree).want(t, statuses{"a": "ok"})
}

func TestJobsThatCannotStartAreRefused(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	_, err := c.Submit(c.ctx, client.Spec{Kind: client.Ping})
	must.FailWith(t, err, "none is enrolled")
	c.staged("a")
	for text, spec := range map[string]client.Spec{
		"start with G@":                  {Kind: client.Ping, Target: "os:Debian"},
		"start with L@":                  {Kind: client.Ping, Target: "a,b"},
		`no node matched the target "b"`: {Kind: client.Ping, Target: "b"},
		"a and":                          {Kind: client.Ping, Target: "a and"},
		"there is no revision":           {Kind: client.Apply},
		"no program is given":            {Kind: client.Exec},
		"job size limit":                 shell(strings.Repeat("x", 1<<20)),
		"job time limit":                 {Kind: client.Ping, Wait: -1},
	} {
		_, err := c.Submit(c.ctx, spec)
		must.FailWith(t, err, text)
	}
	if jobs := must.Get(c.Jobs(c.ctx, 0)); len(jobs) != 0 {
		t.Errorf("refused jobs were recorded: %+v", jobs)
	}
}
