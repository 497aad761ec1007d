package fleet

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/secret"
	"kmaster/minion/store"
	"kmaster/minion/store/jobs"
	"kmaster/server"
	"kmaster/test/must"
)

// rebootable is a node on a stand-in for a machine, so nothing here can reach the real one. Its states work in dir,
// where the files run/stopping and run/scheduled stand for what systemctl and shutdown do. A boot empties run.
type rebootable struct {
	*node
	dir            string
	boots, reboots atomic.Int32
	refusal        error
}

type standIn struct{ *rebootable }

func (m standIn) ID() string { return strconv.Itoa(int(m.boots.Load())) }

func (m standIn) Scheduled() (at time.Time) {
	if info, err := os.Stat(m.path("run/scheduled")); err == nil {
		at = info.ModTime()
	}
	return at
}

func (m standIn) ShuttingDown(context.Context) bool {
	_, err := os.Stat(m.path("run/stopping"))
	return err == nil
}

func (m standIn) Reboot(context.Context) error {
	m.reboots.Add(1)
	return m.refusal
}

func (c *cluster) rebootable(id string) *rebootable {
	n := &rebootable{node: c.newNode(id), dir: c.t.TempDir()}
	n.Machine, n.GrainsFile = standIn{n}, n.path("grains")
	n.setGrains("old")
	must.Succeed(c.t, os.Mkdir(n.path("run"), 0o700))
	return n
}

func (n *rebootable) path(name string) string { return filepath.Join(n.dir, name) }

func (n *rebootable) setGrains(kernel string) {
	must.Succeed(n.cluster.t, os.WriteFile(n.GrainsFile, []byte("{dir: '"+n.dir+"', booted: "+kernel+"}"), 0o600))
}

func (n *rebootable) awaitRebooting(job string) {
	n.cluster.t.Helper()
	must.Eventually(n.cluster.t, n.ID+" is rebooting", func() bool {
		record := must.Get(jobs.Read(store.Dir(n.DataDir), job))
		_, task := n.cluster.master.Store.Task(job, n.ID)
		return record != nil && record.Phase == jobs.Rebooting && record.Reboot.Boot == standIn{n}.ID() &&
			task.GetReboot().GetNumber() == record.Reboot.Number && (!record.Reboot.Asked || n.reboots.Load() > n.boots.Load())
	})
}

func (n *rebootable) goDown(job string) {
	n.cluster.t.Helper()
	n.awaitRebooting(job)
	must.Succeed(n.cluster.t, n.halt())
}

func (n *rebootable) boot() {
	n.boots.Add(1)
	n.setGrains("new")
	must.Succeed(n.cluster.t, errors.Join(os.RemoveAll(n.path("run")), os.Mkdir(n.path("run"), 0o700)))
	n.launch()
}

func (n *rebootable) cycle(job string) {
	n.cluster.t.Helper()
	n.goDown(job)
	n.boot()
}

func (n *rebootable) logged(want string) {
	n.cluster.t.Helper()
	if got := strings.Join(strings.Fields(contents(n.path("log"))), " "); got != want {
		n.cluster.t.Errorf("%s has logged %q, want %q", n.ID, got, want)
	}
}

// rebootSpec applies an SLS in which $DIR is the node's folder, and LOG x a command that logs x.
func (c *cluster) rebootSpec(sls string, rollout client.Rollout) client.Spec {
	sls = strings.ReplaceAll(strings.ReplaceAll(sls, "LOG", ">>$DIR/log echo"), "$DIR", "{{ grains.dir }}")
	return client.Spec{Kind: client.Apply, Wait: must.Patience, Rollout: rollout, Revision: c.upload(oneSLS(sls))}
}

func wantStates(t *testing.T, node report.Node, want string, texts ...string) {
	t.Helper()
	var got []string
	said := node.Errors.Error() + node.Warnings.Error()
	for _, state := range node.States {
		got, said = append(got, state.ID+"="+string(state.Status)), said+"\n"+state.Comment
	}
	if strings.Join(got, " ") != want || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
		t.Errorf("got %v, want %s with %q in\n%s", got, want, texts, said)
	}
}

const acrossReboot = `
healthy: {check.command: [name: 'LOG check', interval: 0.01]}
conf: {file.managed: [name: '$DIR/conf', contents: new]}
before: {cmd.run: [name: 'LOG before-{{ grains.booted }}']}
reboot: {system.rebooted: [watch: [file: conf]]}
reacts: {cmd.wait: [name: 'LOG reacts', watch: [file: conf]]}
listens: {cmd.wait: [name: 'LOG listens', listen: [cmd: before]]}
after: {cmd.run: [name: 'LOG after-{{ grains.booted }}', onchanges: [system: reboot]]}
`

func TestARunGoesOnAfterItsRebootAndHoldsItsTurn(t *testing.T) {
	t.Parallel()
	const lostAfter = 500 * time.Millisecond
	c := newCluster(t, func(config *server.Config) { config.LostAfter = lostAfter })
	a, b := c.rebootable("a"), c.rebootable("b")
	a.start()
	b.start()
	spec := c.rebootSpec(acrossReboot, client.Rollout{Batch: 1})
	spec.Target = "G@booted:old"
	_, planned := c.plan(spec)
	planned.Rollout = spec.Rollout
	job := c.submit(planned)

	a.goDown(job)
	a.launch() // a restart is no boot, and starts no second reboot
	a.goDown(job)
	c.stopMaster()
	c.startMaster()
	down := time.Now()
	must.Eventually(t, "--lost-after is long past", func() bool { return time.Since(down) > 8*lostAfter })
	a.logged("before-old")
	b.logged("")
	a.boot()
	b.cycle(job)
	got := c.await(job)
	got.want(t, statuses{"a": "changed", "b": "changed"})
	for _, n := range []*rebootable{a, b} {
		wantStates(t, got.nodes[n.ID], "conf=changed before=changed reboot=changed reacts=changed listens=ok after=changed listener_listens=changed healthy=ok",
			"Reboot the node (after a change of conf)")
		n.logged("before-old reacts after-new listens check")
	}
	spec.Target = "a"
	wantStates(t, c.run(spec).nodes["a"], "conf=ok before=changed reboot=ok reacts=ok listens=ok after=ok listener_listens=changed healthy=ok")
	if a.reboots.Load() != 1 {
		t.Errorf("%d reboots", a.reboots.Load())
	}
}

func TestANewLeaderWaitsForARebootAndGivesTheWorkAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.start()
	addresses := c.grow()
	must.Eventually(t, "the node has heard of the new masters", func() bool {
		known := contents(n.DataDir + "/masters.json")
		return strings.Contains(known, addresses[1]) && strings.Contains(known, addresses[2])
	})
	job := c.submit(c.rebootSpec("reboot: {system.rebooted: [always: True]}\nafter: {cmd.run: [name: 'LOG after']}", client.Rollout{}))
	n.goDown(job)
	c.stopMaster()
	defer c.startMaster()
	c.Client = c.connect(addresses[1], must.Patience)
	c.show(job).want(t, statuses{"a": "running"})
	n.boot()
	wantStates(t, c.await(job).nodes["a"], "reboot=changed after=changed")
}

func TestANodeThatDoesNotComeBackStopsTheRollout(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	a, b := c.rebootable("a"), c.rebootable("b")
	a.start()
	b.start()
	job := c.submit(c.rebootSpec(`
reboot: {system.rebooted: [always: True, timeout: 3]}
after: {cmd.run: [name: 'LOG after']}`, client.Rollout{Batch: 1}))
	a.goDown(job)
	got := c.await(job)
	got.want(t, statuses{"a": "interrupted", "b": "skipped"})
	wantStates(t, got.nodes["a"], "", "did not come back within 3s")
	a.boot()
	must.Eventually(t, "the late result arrives", func() bool { return len(c.show(job).nodes["a"].States) > 0 })
	wantStates(t, c.show(job).nodes["a"], "reboot=changed", "the job no longer waits for this node")
	a.logged("")
}

func TestARebootThatDoesNotHappenFailsItsStateAndStaysPending(t *testing.T) {
	for says, refusal := range map[string]error{"has not shut down within": nil, "not rebooted: inhibited": errors.New("inhibited")} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			n := c.rebootable("a")
			n.refusal = refusal
			n.start()
			spec := c.rebootSpec(`
conf: {file.managed: [name: '$DIR/conf', contents: new]}
reboot: {system.rebooted: [timeout: 4, watch: [conf]]}
after: {cmd.run: [name: 'LOG after', require: [reboot]]}
rescue: {cmd.run: [name: 'LOG rescue', onfail: [reboot]]}`, client.Rollout{})
			got := c.run(spec)
			got.want(t, statuses{"a": "failed"})
			wantStates(t, got.nodes["a"], "conf=changed reboot=failed after=blocked rescue=changed", says)
			spec.DryRun = true
			wantStates(t, c.run(spec).nodes["a"], "conf=ok reboot=changed after=changed rescue=unknown", "conf in an earlier run")
			n.stop()
			n.boot()
			wantStates(t, c.run(spec).nodes["a"], "conf=ok reboot=ok after=changed rescue=ok")
		})
	}
}

func TestACauseThatOutlastsTheRebootFailsTheState(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.start()
	job := c.submit(c.rebootSpec(`
broken: {cmd.run: [name: 'LOG broken; false']}
mark: {file.touch: [name: '$DIR/run/needed']}
settled: {system.rebooted: [onlyif: 'test -e $DIR/run/needed']}
function: {module.run: [system.reboot: []]}
stays: {system.rebooted: [onlyif: 'true', retry: {attempts: 3, interval: 0}]}
blocked: {cmd.run: [name: 'LOG blocked', require: [broken]]}`, client.Rollout{}))
	for range 3 {
		n.cycle(job)
	}
	wantStates(t, c.await(job).nodes["a"], "broken=failed mark=changed settled=changed function=changed stays=failed blocked=blocked", "still calls for a reboot")
	n.logged("broken")
}

func TestATreeCannotRebootANodeForEver(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.start()
	job := c.submit(c.rebootSpec(`
{% set count = grains.dir ~ '/count' %}
reboot-{{ salt['cmd.shell']('echo >>' ~ count ~ '; wc -l <' ~ count) }}: {system.rebooted: [always: True]}`, client.Rollout{}))
	for range wire.MaxReboots {
		n.cycle(job)
	}
	got := c.await(job).nodes["a"]
	if last := got.States[len(got.States)-1]; len(got.States) != wire.MaxReboots+1 || got.Status != "failed" || !strings.Contains(last.Comment, "the limit") {
		t.Errorf("%+v", got)
	}
}

func TestAShutdownByOtherMeansHoldsTheTurn(t *testing.T) {
	const sls = `
healthy: {check.command: [name: 'LOG check']}
reboot: {cmd.run: [name: 'LOG reboot; touch $DIR/run/HOW']}
after: {cmd.run: [name: 'LOG after']}`
	for how, beforeBoot := range map[string]string{"stopping": "reboot", "scheduled": "reboot after"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			n := c.rebootable("a")
			n.start()
			job := c.submit(c.rebootSpec(strings.Replace(sls, "HOW", how, 1), client.Rollout{}))
			n.goDown(job)
			n.logged(beforeBoot)
			n.boot()
			wantStates(t, c.await(job).nodes["a"], "reboot=changed after=changed healthy=ok")
			n.logged("reboot after check")

			job = c.submit(shell("touch " + n.path("run/"+how)))
			n.goDown(job)
			c.show(job).want(t, statuses{"a": "running"})
			n.boot()
			c.await(job).want(t, statuses{"a": "changed"})
		})
	}
}

func TestAJobWaitsOnlyForAShutdownThatIsItsOwnAndNear(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.start()
	scheduled := n.path("run/scheduled")
	job := c.submit(shell("touch " + scheduled))
	n.awaitRebooting(job)
	must.Succeed(t, os.Remove(scheduled))
	wantStates(t, c.await(job).nodes["a"], "exec=changed", "has been cancelled")
	wantStates(t, c.run(shell("touch -d '2 hours' " + scheduled)).nodes["a"], "exec=changed", "more than an hour away")
	must.Succeed(t, os.Chtimes(scheduled, time.Now(), time.Now()))
	c.run(shell("true")).want(t, statuses{"a": "changed"})
}

func TestACommandOutlastsTheShutdownThatItStarts(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.start()
	job := c.submit(c.rebootSpec(`
reboot: {cmd.run: [name: 'touch $DIR/run/stopping; sleep 1']}
after: {cmd.run: [name: 'LOG after']}`, client.Rollout{}))
	must.Eventually(t, "the shutdown begins", func() bool { return standIn{n}.ShuttingDown(c.ctx) })
	must.Succeed(t, n.halt())
	n.awaitRebooting(job)
	n.boot()
	wantStates(t, c.await(job).nodes["a"], "reboot=changed after=changed")
}

// Each case stops the minion unheard, and puts back the record that a kill at that moment would have left.
func TestAKillAfterTheBootKeepsTheEarlierStatesAndRepeatsNothing(t *testing.T) {
	for says, inRun := range map[string]bool{"stopped in mid-job after these states": true, "has already gone on": false} {
		t.Run(says, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			n := c.rebootable("a")
			link := n.behindRelay()
			job := c.submit(c.rebootSpec(`
reboot: {system.rebooted: [always: True]}
after: {cmd.run: [name: 'LOG after; sleep 60']}`, client.Rollout{}))
			n.goDown(job)
			record := store.Dir(n.DataDir).Path(store.Outbox, job)
			left := contents(record)
			n.boot()
			must.Eventually(t, "the run goes on", func() bool { return contents(n.path("log")) != "" })
			if inRun {
				left = contents(record)
			}
			link.setCut(true)
			must.Succeed(t, n.halt())
			must.Succeed(t, os.WriteFile(record, []byte(left), 0o600))
			link.setCut(false)
			n.launch()
			got := c.await(job)
			got.want(t, statuses{"a": "interrupted"})
			wantStates(t, got.nodes["a"], "reboot=changed", says)
			n.logged("after")
		})
	}
}

func TestAnUndoTakesBackBothSidesOfAReboot(t *testing.T) {
	const sls = `
first: {file.managed: [name: '$DIR/first', contents: new]}
reboot: {system.rebooted: [watch: [first]]}
again: {file.append: [name: '$DIR/first', text: more]}
second: {file.managed: [name: '$DIR/second', contents: new]}
fails: test.fail_without_changes`
	for name, rollout := range map[string]client.Rollout{"rollback": {Rollback: true}, "cut off by the boot": {ConfirmWithin: 2 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t)
			n := c.rebootable("a")
			link := n.behindRelay()
			must.Succeed(t, errors.Join(os.WriteFile(n.path("first"), []byte("1"), 0o600), os.WriteFile(n.path("second"), []byte("2"), 0o600)))
			job := c.submit(c.rebootSpec(sls, rollout))
			n.goDown(job)
			link.setCut(!rollout.Rollback)
			n.boot()
			must.Eventually(t, "the first file is back", func() bool { return contents(n.path("first")) == "1" })
			link.setCut(false)
			got := c.await(job)
			got.want(t, statuses{"a": "rolled-back"})
			if contents(n.path("second")) != "2" || !strings.Contains(got.nodes["a"].Warnings.Error(), "reboot (system.rebooted) cannot be undone") {
				t.Errorf("%+v", got.nodes["a"])
			}
		})
	}
}

func TestARebootPutsNoSecretOnDisk(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.start()
	const password = "correct-horse-battery"
	sealed := must.Get(secret.Encrypt(must.Get(secret.ParseRecipient(must.Get(c.SecretKey(c.ctx)))), []byte(password)))
	tree := oneSLS("show: {cmd.run: [name: 'echo {{ pillar.password }}']}\nreboot: {system.rebooted: [always: True]}")
	tree["pillar/top.sls"], tree["pillar/main.sls"] = "base: {'*': [main]}", "password: "+sealed
	job := c.submit(client.Spec{Kind: client.Apply, Wait: must.Patience, Revision: c.upload(tree)})
	n.goDown(job)
	kept := wire.DecodeResult(must.Get(jobs.Read(store.Dir(n.DataDir), job)).Result).States[0]
	if kept.Changes["stdout"] == password || strings.Contains(kept.Name+kept.Comment, password) {
		t.Errorf("%+v", kept)
	}
	must.Succeed(t, filepath.WalkDir(n.DataDir, func(path string, _ fs.DirEntry, err error) error {
		if strings.Contains(contents(path), password) {
			t.Errorf("%s holds the secret", path)
		}
		return err
	}))
	n.boot()
	wantStates(t, c.await(job).nodes["a"], "show=changed reboot=changed")
}

func TestARunThatSpansARebootBecomesTheDesiredState(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	n := c.rebootable("a")
	n.Drift = wire.DriftRepair
	n.start()
	job := c.submit(c.rebootSpec(`
conf: {file.managed: [name: '$DIR/conf', contents: new]}
reboot: {system.rebooted: [watch: [conf]]}`, client.Rollout{}))
	n.cycle(job)
	c.await(job).want(t, statuses{"a": "changed"})
	must.Succeed(t, os.WriteFile(n.path("conf"), []byte("bad"), 0o600))
	must.Eventually(t, "the file is repaired", func() bool { return contents(n.path("conf")) == "new\n" })
	n.awaitDrifted("reboot")
	if n.reboots.Load() != 1 {
		t.Errorf("%d reboots", n.reboots.Load())
	}
}

func TestAnAutomaticJobNeverReboots(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("first")
	wantStates(t, c.apply(oneSLS("reboot: {system.rebooted: [always: True]}")).nodes["first"], "reboot=skipped")
	n := c.rebootable("a")
	n.Token = c.token(client.Grant{Apply: true})
	n.start()
	var automatic []client.Job
	must.Eventually(t, "the node catches up", func() bool { automatic = c.jobsOf("kmaster:catch-up"); return len(automatic) > 0 })
	wantStates(t, c.show(automatic[0].ID).nodes["a"], "reboot=failed", "started by itself never does that")
	if n.reboots.Load() > 0 {
		t.Error("it has rebooted")
	}
}
