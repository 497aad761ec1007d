//go:build upgrade

package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// lastRelease is the commit whose programs are upgraded from.
const lastRelease = "ac13959"

// gated logs each node's start and end, and waits in between while NODE.hold exists.
const gated = `
conf:
  file.managed: [name: '$DIR/{{ grains.id }}.conf', contents: '%s {{ pillar.password }}', mode: '0600']
restart:
  cmd.run:
    - name: cd $DIR; echo +{{ grains.id }} >>events; while [ -e {{ grains.id }}.hold ]; do sleep 0.05; done; echo -{{ grains.id }} >>events
    - onchanges: [file: conf]
`

func buildLastRelease(t *testing.T) string {
	root, err := harness.ModuleRoot()
	must.Succeed(t, err)
	dir := t.TempDir()
	build := exec.Command("sh", "-ec", `git -C "$0" archive -o "$PWD/source.tar" "$1"; tar -xf source.tar; go build -trimpath -o bin/ ./cmd/...`, root, lastRelease)
	build.Dir, build.Env = dir, append(os.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build the last release, which needs the whole git history: %v\n%s", err, out)
	}
	return dir + "/bin"
}

// rolling is a cluster on its way from the last release. Programs start in that release unless they go through current.
type rolling struct {
	*harness.Cluster
	t       *testing.T
	minions map[string]*harness.Process
}

func (r *rolling) current(work func()) {
	defer func(old string) { r.Programs = old }(r.Programs)
	r.Programs = ""
	work()
}

func (r *rolling) newKmaster(args ...string) (result harness.Result) {
	r.t.Helper()
	r.current(func() { result = r.Kmaster(args...) })
	return result
}

func (r *rolling) release(name string) { r.Write("states/main.sls", fmt.Sprintf(gated, name)) }

func (r *rolling) upgradeMaster(m *harness.Master) {
	stop(m.Process)
	r.current(m.Start)
	r.AwaitVoters(3)
}

// upgradeMinion has an apply put the new program in place, as a user's would.
func (r *rolling) upgradeMinion(id string) {
	r.Write("states/kminion.sls", "$DIR/bin-{{ grains.id }}/kminion:\n  file.managed: [source: "+harness.Program(r.t, "kminion")+", mode: '0755', makedirs: true]\n")
	r.Kmaster("apply", "kminion", "--target", id, "-o", "json").Expect(0).Report(id + "=changed")
	stop(r.minions[id])
	defer func(old string) { r.Programs = old }(r.Programs)
	r.Programs = r.Path("bin-" + id)
	r.minions[id] = r.StartMinion(id)
	r.minions[id].Await("connected")
}

func (r *rolling) awaitEvent(event string) {
	must.Eventually(r.t, "a node logs "+event, func() bool { return strings.Contains(r.Read("events"), event+"\n") })
}

// next lets the node that is at work finish, and waits for the one after it.
func (r *rolling) next(done, started string) {
	must.Succeed(r.t, os.Remove(r.Path(done+".hold")))
	r.awaitEvent("+" + started)
}

func (r *rolling) expectRelease(name string, nodes ...string) {
	r.t.Helper()
	for _, id := range nodes {
		if got, want := r.Read(id+".conf"), name+" "+password+"\n"; got != want {
			r.t.Fatalf("%s has %q, want %q", id, got, want)
		}
	}
}

func (r *rolling) clusterVersion() int {
	var masters []struct {
		ClusterVersion int `json:"cluster_version"`
	}
	r.newKmaster("masters", "list", "-o", "json").Expect(0).Decode(&masters)
	return masters[0].ClusterVersion
}

var workers = []string{"w1", "w2", "w3", "w4", "w5"}

func startLastRelease(t *testing.T) *rolling {
	space := harness.NewWorkspace(t)
	space.Programs = buildLastRelease(t)
	r := &rolling{space.StartCluster(), t, map[string]*harness.Process{}}
	for range 2 {
		r.AddMaster(harness.FreeAddress(t))
	}
	r.AwaitVoters(3)
	r.Env = append(r.Env, "KMASTER_MASTER="+r.Addresses(), "KMASTER_WAIT=1m")
	for _, id := range append(workers, "spare") {
		r.minions[id] = r.Join(id, "--role", id[:1])
	}
	encrypt := exec.Command(space.Programs+"/kmaster", "secret", "encrypt", "--recipient", r.Kmaster("secret", "key").Expect(0).Line())
	encrypt.Stdin = strings.NewReader(password)
	ciphertext, err := encrypt.Output()
	must.Succeed(t, err)
	// The nodes' tokens named no ID, but nodes that are enrolled count as vouched for.
	r.Write("pillar/top.sls", "base: {'w* or spare': [site]}\n")
	r.Write("pillar/site.sls", "password: "+string(ciphertext))
	r.Write("top.sls.yaml", "rollout: [{target: 'role:w', batch: 1}]\nbase: {'*': [main]}\n")
	r.Kmaster("users", "add", "alice", "--role", "operator").Expect(0)
	for _, name := range []string{"one", "two"} {
		r.release(name)
		r.Kmaster("apply").Expect(0)
	}
	return r
}

func TestARollingUpgradeLosesNothing(t *testing.T) {
	r := startLastRelease(t)
	earlier := map[string]any{}
	ask := func(command string) (answer any) {
		r.Kmaster(append(strings.Fields(command), "-o", "json")...).Expect(0).Decode(&answer)
		return answer
	}
	last := r.Kmaster("apply", "-o", "json").Expect(0).Report("spare=ok w1=ok w2=ok w3=ok w4=ok w5=ok").ID
	r.Token("--role", "unused")
	for _, command := range []string{"jobs show " + last, "users list", "token list", "audit", "secret key"} {
		earlier[command] = ask(command)
	}

	r.release("three")
	r.Write("events", "")
	for _, id := range workers[:4] {
		r.Write(id+".hold", "")
	}
	rollout := r.Kmaster("apply", "--target", "role:w", "--detach").Expect(0).Line()
	r.awaitEvent("+w1")
	r.newKmaster("nodes", "approve", "spare").Expect(1, "approving a node needs protocol 2", "upgrade the master")

	// An older leader has a newer follower, and then the other way round.
	leader := r.Leader()
	followers := slices.DeleteFunc(slices.Clone(r.Masters), func(m *harness.Master) bool { return m == leader })
	r.upgradeMaster(followers[0])
	r.next("w1", "w2")
	r.upgradeMaster(followers[1])
	stop(leader.Process)
	r.Leader()
	leader.Start()
	r.AwaitVoters(3)
	r.next("w2", "w3")
	useMixedCluster(r, followers[0])
	if !leader.Running() || r.clusterVersion() != 1 {
		t.Fatalf("the cluster left a master behind:\n%s", leader.Output())
	}

	r.upgradeMaster(leader)
	must.Eventually(t, "the cluster version is raised", func() bool { return r.clusterVersion() == 2 })
	r.next("w3", "w4")
	stop(r.minions["w5"])
	r.current(func() { r.minions["w5"] = r.StartMinion("w5") })
	r.minions["w5"].Await("connected")
	r.next("w4", "w5")
	r.Kmaster("jobs", "watch", rollout, "-o", "json").Expect(0).Report("w1=changed w2=changed w3=changed w4=changed w5=changed")
	got := slices.DeleteFunc(strings.Fields(r.Read("events")), func(event string) bool { return event[1] != 'w' })
	if want := "+w1 -w1 +w2 -w2 +w3 -w3 +w4 -w4 +w5 -w5"; strings.Join(got, " ") != want {
		t.Errorf("the nodes logged %s, want %s", got, want)
	}
	r.expectRelease("three", workers...)
	for command, then := range earlier {
		if loss := lost(then, ask(command), nil); loss != "" {
			t.Errorf("kmaster %s: %s", command, loss)
		}
	}
	useUpgradedMasters(r)
	restartInLastRelease(r, "spare")
}

// restartInLastRelease does what the undo of an apply that upgraded kminion does. The node's record of that job must
// not keep the earlier program from starting.
func restartInLastRelease(r *rolling, id string) {
	r.Write("states/failing.sls", "$DIR/undone: {file.managed: [contents: x]}\nfail: test.fail_without_changes\n")
	r.newKmaster("apply", "failing", "--rollback", "--target", id, "-o", "json").Expect(1).Report(id + "=rolled-back")
	stop(r.minions[id])
	r.StartMinion(id).Await("connected")
	r.newKmaster("exec", "--target", id, "--", "true").Expect(0)
}

// useMixedCluster asks an upgraded master, while another is not.
func useMixedCluster(r *rolling, upgraded *harness.Master) {
	at := "--master=" + upgraded.Address
	r.newKmaster("apply", at, "--target", "spare", "-o", "json").Expect(0).Report("spare=changed")
	r.Kmaster("apply", "--target", "spare", "-o", "json", "--config", "alice.yaml").Expect(0).Report("spare=ok")
	r.newKmaster("exec", at, "--target", "spare", "--", "true").Expect(0)
	r.newKmaster("rollback", at, "--target", "spare").Expect(1, "a rollback that names no revision needs cluster version 2", "has version 1")
	r.newKmaster("nodes", "approve", at, "spare").Expect(1, "approving a node needs cluster version 2")
	r.newKmaster("masters", "list", at).Expect(0, "the cluster is at version 1")
	for _, id := range []string{"n1", "n2"} {
		r.current(func() { r.minions[id] = r.Join(id) })
	}
	r.newKmaster("apply", at, "--target", "n*", "--batch", "1").Expect(1, "never converged needs cluster version 2")
	for _, id := range []string{"n1", "n2"} {
		r.newKmaster("nodes", "remove", at, id).Expect(0)
	}
}

func useUpgradedMasters(r *rolling) {
	r.Run("kmaster", "serve", "--config=", "--data-dir", "late", "--listen", harness.FreeAddress(r.t), "--join", r.Addresses(), "--token", r.Token("--for", "master")).
		Expect(1, "the cluster is at version 2, and this master has version 1")
	r.Write("states/extra.sls", "$DIR/extra: {file.managed: [contents: '{{ pillar.extra }}']}\n")
	r.newKmaster("apply", "extra", "--set", "extra=x", "--target", "w1").Expect(1, "kminion speaks protocol 1", "--set key", "upgrade kminion")
	for _, id := range []string{"w1", "w2", "w3", "w4", "spare"} {
		r.upgradeMinion(id)
	}
	r.newKmaster("apply", "extra", "--set", "extra=x", "--target", "w1", "-o", "json").Expect(0).Report("w1=changed")

	// The first rollback takes back the named SLS. The next ones reach to before the upgrade.
	for _, name := range []string{"three", "two", "one"} {
		r.newKmaster("rollback").Expect(0)
		r.expectRelease(name, workers...)
	}
}
