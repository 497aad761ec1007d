package fleet

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/test/must"
)

// watching starts a staged minion that reports or repairs drift.
func (c *cluster) watching(id, mode string, roles ...string) *node {
	n := c.newNode(id, roles...)
	n.Root, n.Drift = c.t.TempDir(), mode
	return n.start()
}

func (n *node) spoil(path string) {
	must.Succeed(n.cluster.t, os.WriteFile(filepath.Join(n.Root, path), []byte("bad"), 0o644))
}

func (n *node) awaitDrift(what string, holds func(client.Drift) bool) (drift client.Drift) {
	t := n.cluster.t
	t.Helper()
	defer func() {
		if t.Failed() {
			t.Logf("the last report: %+v", drift)
		}
	}()
	must.Eventually(t, what, func() bool {
		drift = must.Get(n.cluster.Drift(n.cluster.ctx, n.ID)).Nodes[n.ID]
		return holds(drift)
	})
	return drift
}

// awaitDrifted waits until just these states differ.
func (n *node) awaitDrifted(ids ...string) client.Drift {
	n.cluster.t.Helper()
	return n.awaitDrift(fmt.Sprint("the drift is ", ids), func(drift client.Drift) bool {
		return (drift.Status == client.DriftFound || drift.Status == client.DriftNone) &&
			slices.EqualFunc(drift.States, ids, func(state report.State, id string) bool { return state.ID == id })
	})
}

func oneSLS(text string) files {
	return files{"top.sls.yaml": "base: {'*': [main]}", "states/main.sls": text}
}

func TestEveryKindOfHandEditIsSeen(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "report")
	tree := oneSLS(`
conf: {file.managed: [name: /etc/app/conf, contents: good, mode: '0644', makedirs: true]}
link: {file.symlink: [name: /etc/link, target: /etc/app/conf]}
gone: {file.absent: [name: /etc/no/such/file]}
tidy: {file.recurse: [name: /srv/tidy, source: 'salt://tidy', clean: true]}
whole: {file.managed: [name: /etc/twice, contents: first]}
added: {file.append: [name: /etc/twice, text: second]}
touch: {file.touch: [name: /etc/stamp]}
always: test.succeed_with_changes
follows: {file.managed: [name: /etc/follows, contents: x, onchanges: [conf]]}`)
	tree["states/tidy/a"] = "a"
	revision := c.upload(tree)
	at := func(path string) string { return filepath.Join(n.Root, path) }
	write := func(path string) error { return os.WriteFile(at(path), []byte("bad"), 0o644) }
	for _, row := range []struct {
		state string
		edit  func() error
	}{
		{"conf", func() error { return write("etc/app/conf") }},
		{"conf", func() error {
			return errors.Join(write("etc/app/new"), os.Rename(at("etc/app/new"), at("etc/app/conf")))
		}},
		{"conf", func() error { return os.Chmod(at("etc/app/conf"), 0o600) }},
		{"conf", func() error { return os.Remove(at("etc/app/conf")) }},
		{"conf", func() error { return os.RemoveAll(at("etc/app")) }},
		{"conf", func() error {
			return errors.Join(os.Rename(at("etc/app"), at("etc/old")), os.Mkdir(at("etc/app"), 0o755))
		}},
		{"conf", func() error { return write("etc/app/conf") }}, // in the new folder
		{"link", func() error { return errors.Join(os.Remove(at("etc/link")), os.Symlink("/", at("etc/link"))) }},
		{"gone", func() error { return errors.Join(os.MkdirAll(at("etc/no/such"), 0o755), write("etc/no/such/file")) }},
		{"tidy", func() error { return write("srv/tidy/stray") }},
	} {
		c.run(client.Spec{Kind: client.Apply, Revision: revision}).want(t, statuses{"n1": report.NodeChanged})
		n.awaitDrifted()
		must.Succeed(t, row.edit())
		n.awaitDrifted(row.state)
	}
}

func TestFindingsReachEveryMasterAndOutliveOne(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "report")
	c.apply(motd("good"))
	n.spoil("etc/motd")
	n.awaitDrifted("/etc/motd")
	c.stopMaster()
	c.startMaster()
	n.awaitDrifted("/etc/motd")
	for _, address := range c.grow() {
		c.Client = c.connect(address, must.Patience)
		n.awaitDrifted("/etc/motd")
	}
}

func TestRepairRunsReactionsOnlyAndNeedsNoMaster(t *testing.T) {
	t.Parallel()
	c, dir := newCluster(t), t.TempDir()
	n := c.newNode("n1")
	n.Drift = "repair"
	n.start()
	tree := oneSLS(strings.ReplaceAll(`
before: {cmd.run: [name: echo before >>DIR/log]}
drain: {cmd.run: [name: echo drain >>DIR/log, prereq: [conf]]}
conf: {file.managed: [name: DIR/conf, source: 'salt://conf', template: jinja, require: [before]]}
after: {cmd.run: [name: echo after >>DIR/log, require: [conf]]}
late: {cmd.wait: [name: echo listen >>DIR/log, listen: [conf]]}
watcher: {cmd.wait: [name: echo watch >>DIR/log, watch: [conf]]}
chained: {cmd.run: [name: echo onchanges >>DIR/log, onchanges: [watcher]]}`, "DIR", dir))
	tree["states/conf"] = "{{ pillar.word }} {{ salt['mine.get']('*', 'kmaster.node') | list }}"
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(tree), Set: []string{"word=good"}}).want(t, statuses{"n1": report.NodeChanged})
	conf, log := filepath.Join(dir, "conf"), filepath.Join(dir, "log")
	c.stopMaster()
	for _, restart := range []bool{false, true} {
		if restart {
			must.Succeed(t, n.halt())
		}
		must.Succeed(t, errors.Join(os.Remove(log), os.WriteFile(conf, []byte("bad"), 0o644)))
		if restart {
			n.launch()
		}
		must.Eventually(t, "the last reaction has run", func() bool { return strings.Contains(contents(log), "listen") })
		if contents(conf) != "good ['n1']" || contents(log) != "drain\nwatch\nonchanges\nlisten\n" {
			t.Fatalf("the repair left %q, and ran %q", contents(conf), contents(log))
		}
		must.Eventually(t, "no reaction is pending", func() bool { return !strings.Contains(contents(filepath.Join(n.DataDir, "journal")), "late") })
	}
	c.startMaster()
	if repairs := n.awaitDrifted().Repairs; len(repairs) != 1 || !slices.Contains(repairs[0].Changed, "conf") {
		t.Errorf("repairs: %+v", repairs)
	}
}

func TestRepairBacksOffFromAStateThatKeepsDrifting(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair")
	c.apply(oneSLS("/a: {file.managed: [contents: good]}\n/b: {file.managed: [contents: good]}"))
	for range 3 {
		n.spoil("a")
		n.awaitFile("a", "good\n")
	}
	n.spoil("a")
	drift := n.awaitDrift("a backoff is reported", func(drift client.Drift) bool { return len(drift.Backoffs) > 0 })
	if backoff := drift.Backoffs[0]; backoff.State != "/a" || backoff.Repairs != 3 || drift.Status != client.DriftFound {
		t.Fatalf("%+v", drift)
	}
	n.spoil("b")
	n.awaitFile("b", "good\n")
	if n.file("a") != "bad" && time.Now().Before(drift.Backoffs[0].Next) {
		t.Error("a was repaired during the pause")
	}
}

func TestRepairTakesBackNoApply(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair")
	broken := motd("half")
	broken["states/motd.sls"] += "stop: test.fail_without_changes\n"
	for _, row := range []struct {
		tree      files
		sls       []string
		left, why string
	}{{broken, nil, "half", "without succeeding"}, {motd("named"), []string{"motd"}, "named", "named SLS"}} {
		c.apply(motd("good"))
		c.run(client.Spec{Kind: client.Apply, Revision: c.upload(row.tree), SLS: row.sls})
		n.awaitDrifted("/etc/motd")
		n.stop()
		if drift := n.start().awaitDrifted("/etc/motd"); !strings.Contains(drift.Held, row.why) || n.file("etc/motd") != row.left {
			t.Fatalf("%q, %+v", n.file("etc/motd"), drift)
		}
	}

	// Neither a dry run nor a tree that does not compile holds repair, and an undo moves the desired state back.
	c.apply(motd("good"))
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(motd("dry")), DryRun: true})
	c.apply(oneSLS("{{ nope.nope }}"))
	n.spoil("etc/motd")
	n.awaitFile("etc/motd", "good")
	c.staged("n2")
	c.apply(motd("good"))
	broken["states/motd.sls"] = strings.Replace(broken["states/motd.sls"], "stop:", "{% if grains.id == 'n2' %}stop:", 1) + "{% endif %}"
	undone := c.run(client.Spec{Kind: client.Apply, Revision: c.upload(broken), Rollout: client.Rollout{Batch: 1, Rollback: true}})
	if status := undone.nodes["n1"].Status; status != report.NodeRolledBack {
		t.Fatalf("n1 is %s", status)
	}
	n.awaitDrifted()
	n.spoil("etc/motd")
	n.awaitFile("etc/motd", "good")
}

func TestAFleetChangeIsNeitherDriftNorAHold(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n0", "repair")
	tree := routes()
	tree["states/base.sls"] += "\n/peers: {file.managed: [contents: '{{ salt['mine.get']('not n0', 'kmaster.node', 'compound') | length }}']}"
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(tree), Set: []string{"prefix=to"}})
	c.follower("n1")
	n.awaitFile("routes", "to n1=1\n")
	c.jobsOf("")
	n.spoil("routes")
	n.spoil("peers")
	n.awaitFile("routes", "to n1=1\n")
	n.awaitFile("peers", "0\n") // it is not under on_fleet_change, so its change waits for an apply
}

func TestTheHoldOfAFailedPartEndsWhenThatPartSucceeds(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair")
	const part = "/%s: {file.managed: [contents: good]}\n/%[1]s.broken: file.missing"
	revision := c.upload(files{
		"top.sls.yaml": "base: {'*': [a, b]}", "states/a.sls": fmt.Sprintf(part, "a"), "states/b.sls": fmt.Sprintf(part, "b"),
	})
	apply := func(want report.NodeStatus, sls ...string) {
		t.Helper()
		c.run(client.Spec{Kind: client.Apply, Revision: revision, SLS: sls}).want(t, statuses{"n1": want})
	}
	failAndMend := func(sls string) {
		t.Helper()
		n.spoil(sls + ".broken")
		apply(report.NodeFailed, sls)
		must.Succeed(t, os.Remove(filepath.Join(n.Root, sls+".broken")))
	}
	apply(report.NodeChanged)
	failAndMend("a")
	apply(report.NodeOK, "b")
	n.awaitDrift("repair is held", func(drift client.Drift) bool { return drift.Held != "" })
	apply(report.NodeOK, "a")
	n.spoil("a")
	n.awaitFile("a", "good\n")

	failAndMend("a")
	failAndMend("b")
	apply(report.NodeOK, "a")
	n.spoil("b")
	if drift := n.awaitDrifted("/b"); drift.Held == "" {
		t.Errorf("one part has ended the hold of another: %+v", drift)
	}
}

func TestACertificateWaitsForAMaster(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair", "node")
	c.apply(certified()).want(t, statuses{"n1": report.NodeChanged})
	ca := n.file("pki/ca.crt")
	n.spoil("pki/node.crt")
	n.spoil("pki/ca.crt")
	n.awaitFile("pki/ca.crt", ca)
	n.awaitDrift("the certificate waits", func(drift client.Drift) bool {
		return len(drift.States) == 1 && strings.Contains(drift.States[0].Comment, "only a master") && len(drift.Backoffs) == 0
	})
}

func TestTheFullCheckFindsWhatSendsNoEventAndYieldsToAJob(t *testing.T) {
	t.Parallel()
	c, dir := newCluster(t), t.TempDir()
	n := c.newNode("n1")
	n.Drift, n.DriftInterval = "report", time.Second
	n.start()
	c.apply(oneSLS(strings.ReplaceAll(
		"guarded: {cmd.run: [name: touch DIR/done, unless: 'if test -e DIR/slow; then mv DIR/slow DIR/stuck; sleep 600; fi; test -e DIR/done']}", "DIR", dir)))
	must.Succeed(t, os.Remove(filepath.Join(dir, "done")))
	n.awaitDrifted("guarded")
	must.Succeed(t, os.WriteFile(filepath.Join(dir, "slow"), []byte("x"), 0o644))
	must.Eventually(t, "a check hangs", func() bool { return contents(filepath.Join(dir, "stuck")) != "" })
	n.awaitDrift("the node says so", func(drift client.Drift) bool { return drift.Reason == "a check is running" })
	c.apply(oneSLS("quick: test.nop")).want(t, statuses{"n1": report.NodeOK})
	n.awaitDrifted()
}

func TestAnUnchangedApplyLeavesTheDesiredStateUnwritten(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.watching("n1", "repair", "node")
	c.apply(certified())
	path := filepath.Join(n.DataDir, "desired")
	before := must.Get(os.Stat(path))
	c.apply(certified()).want(t, statuses{"n1": report.NodeOK})
	if after := must.Get(os.Stat(path)); !after.ModTime().Equal(before.ModTime()) {
		t.Error("it was written again")
	}

	n.stop()
	must.Succeed(t, os.WriteFile(path, []byte("damaged"), 0o600))
	n.start().awaitDrift("the damage is reported", func(drift client.Drift) bool { return drift.Status == client.DriftFailed })
	n.stop()
	must.Succeed(t, os.WriteFile(path, []byte{0x08, 2}, 0o600)) // version 2
	must.FailWith(t, n.Run(c.ctx), "upgrade kminion")
}
