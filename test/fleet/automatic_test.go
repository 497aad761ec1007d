package fleet

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"kmaster/internal/api/client"
	"kmaster/test/must"
)

// follower starts a staged minion whose token was made with --apply.
func (c *cluster) follower(id string) *node {
	n := c.newNode(id)
	n.Root, n.Token = c.t.TempDir(), c.token(client.Grant{Apply: true})
	return n.start()
}

func (n *node) awaitFile(path, want string) {
	n.cluster.t.Helper()
	must.Eventually(n.cluster.t, fmt.Sprintf("%s of %s holds %q", path, n.ID, want), func() bool { return n.file(path) == want })
}

// jobsOf waits until no job is open, and returns those of a user.
func (c *cluster) jobsOf(user string) (jobs []client.Job) {
	must.Eventually(c.t, "all jobs have ended", func() bool {
		jobs = must.Get(c.Jobs(c.ctx, 0))
		return !slices.ContainsFunc(jobs, func(job client.Job) bool { return job.Status == "running" })
	})
	return slices.DeleteFunc(jobs, func(job client.Job) bool { return job.User != user })
}

func TestANodeCatchesUpOnceAndIsNotDraggedBack(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.staged("first")
	c.apply(motd("one"))
	plain, away, special := c.staged("plain"), c.follower("away"), c.follower("special")
	away.awaitFile("etc/motd", "one")
	special.awaitFile("etc/motd", "one")
	c.jobsOf("")
	if plain.file("etc/motd") != "" {
		t.Error("a node converged whose token did not ask for it")
	}

	away.stop()
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(motd("two")), SkipOffline: true})
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(motd("one")), Target: "special"})
	before := len(c.jobsOf("kmaster:catch-up"))
	special.stop()
	special.start()

	broken := c.newNode("broken")
	broken.Root, broken.Token = t.TempDir(), c.token(client.Grant{Apply: true})
	must.Succeed(t, os.MkdirAll(filepath.Join(broken.Root, "etc/motd"), 0o755))
	broken.start()
	must.Eventually(t, "the broken node has tried", func() bool { return len(c.jobsOf("kmaster:catch-up")) > before })
	broken.stop()
	broken.start()

	// The sweep that finds this node has seen the others, in their present state.
	away.start().awaitFile("etc/motd", "two")
	jobs := c.jobsOf("kmaster:catch-up")
	if len(jobs) != before+2 || special.file("etc/motd") != "one" {
		t.Fatalf("want one job for broken and one for away: %+v", jobs)
	}
	c.show(jobs[0].ID).want(t, statuses{"away": "changed"})
	c.show(jobs[1].ID).want(t, statuses{"broken": "failed"})
}

// routes is a tree in which an included SLS, which has no state on a node that is alone, lists the other nodes.
func routes() files {
	return files{
		"top.sls.yaml":    "on_fleet_change: [routes]\nbase: {'*': [base]}\n",
		"pillar/top.sls":  "base: {'*': [p]}",
		"pillar/p.sls":    "prefix: unset",
		"states/base.sls": "include: [routes]\n/number: {file.managed: [contents: '{{ grains.kmaster.number }}']}",
		"states/routes.sls": `{% set peers = salt['mine.get']('not ' ~ grains.id, 'kmaster.node', 'compound') %}
{% if peers %}
/routes: {file.managed: [contents: '{{ pillar.prefix }}{% for id, peer in peers.items() %} {{ peer.id }}={{ peer.number }}{% endfor %}']}
{% endif %}`,
	}
}

func TestNodesLearnOfEachOtherInAFewJobs(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	nodes := []*node{c.staged("n00")}
	c.run(client.Spec{Kind: client.Apply, Revision: c.upload(routes()), Set: []string{"prefix=to"}})
	numbers := map[string]int{"n00": 0}
	join := func(id string, number int) { nodes, numbers[id] = append(nodes, c.follower(id)), number }
	agree := func() {
		t.Helper()
		for _, n := range nodes {
			var peers []string
			for id, number := range numbers {
				if id != n.ID {
					peers = append(peers, fmt.Sprintf("%s=%d", id, number))
				}
			}
			slices.Sort(peers)
			n.awaitFile("routes", "to "+strings.Join(peers, " ")+"\n")
			n.awaitFile("number", fmt.Sprintln(numbers[n.ID]))
		}
	}
	join("n01", 1)
	agree()

	const joins = 20
	nodes[1].stop()
	for i := 2; i < 2+joins; i++ {
		join(fmt.Sprintf("n%02d", i), i)
	}
	nodes[1].start()
	agree()
	if jobs := c.jobsOf("kmaster:fleet-change"); len(jobs) > joins/2 {
		t.Errorf("%d joins made %d jobs", joins, len(jobs))
	}

	nodes[5].stop()
	must.Succeed(t, c.RemoveNode(c.ctx, "n05"))
	nodes = slices.Delete(nodes, 5, 6)
	delete(numbers, "n05")
	join("next", 5)
	agree()
}

func TestAFleetChangeKeepsToWhatAFailedApplyHasDone(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	apply := func(prefix, more string, want statuses) {
		t.Helper()
		content := routes()
		content["states/base.sls"] += more
		c.run(client.Spec{Kind: client.Apply, Revision: c.upload(content), Set: []string{"prefix=" + prefix}, Wait: must.Patience}).want(t, want)
	}
	old, _ := c.staged("a"), c.staged("b")
	apply("old", "", statuses{"a": "changed", "b": "changed"})
	fresh := c.staged("c")
	apply("new", "\nfault: test.fail_without_changes", statuses{"a": "failed", "b": "failed", "c": "failed"})
	apply("never", "\n{{ nothing.compiles }}", statuses{"a": "failed", "b": "failed", "c": "failed"})

	c.staged("d")
	must.Eventually(t, "a has learnt of d", func() bool { return strings.Contains(old.file("routes"), "d=3") })
	if got := old.file("routes"); got != "new b=1 c=2 d=3\n" {
		t.Fatalf("a's routes are %q", got)
	}
	fresh.awaitFile("routes", "new a=0 b=1 d=3\n")
}

func TestAFleetChangeDoesNotPassAFailureThatEndedARun(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	apply := func(target, prefix, more string, want statuses) {
		t.Helper()
		content := routes()
		content["states/base.sls"] += more
		c.run(client.Spec{Kind: client.Apply, Target: target, Revision: c.upload(content), Set: []string{"prefix=" + prefix}, Wait: must.Patience}).want(t, want)
	}
	stopped, other := c.staged("a"), c.staged("b")
	apply("*", "old", "", statuses{"a": "changed", "b": "changed"})
	apply("a", "new", "\npreflight: {test.fail_without_changes: [failhard: true, order: first]}", statuses{"a": "failed"})
	c.staged("c")
	other.awaitFile("routes", "old a=0 c=2\n")
	for _, job := range must.Get(c.Jobs(c.ctx, 0)) {
		if job.User == "kmaster:fleet-change" && job.Target != "L@b" {
			t.Errorf("there is a fleet change for %s", job.Target)
		}
	}
	if got := stopped.file("routes"); got != "old b=1\n" {
		t.Errorf("a's routes are %q", got)
	}
}
