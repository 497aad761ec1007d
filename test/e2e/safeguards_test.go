package e2e

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func withWord(w *harness.Workspace, target string) {
	w.Write("pillar/top.sls", "base: {'"+target+"': [word]}\n")
	w.Write("pillar/word.sls", "word: given\n")
}

func dropPillar(t *testing.T, w *harness.Workspace) {
	t.Helper()
	if err := os.RemoveAll(w.Path("pillar")); err != nil {
		t.Fatal(err)
	}
}

func TestAnApplyThatHasLostItsPillarChangesNothing(t *testing.T) {
	c, _ := fleet(t, greeting, "w1", "w2", "never")
	c.Kmaster("apply").Expect(0)
	withWord(c.Workspace, "w*")
	c.Kmaster("apply").Expect(0)

	c.Write("formula/main.sls", greeting)
	c.Kmaster("apply", "main", "--states", "formula", "--yes").Expect(1, "the tree has no pillar", "--allow-no-pillar")
	withWord(c.Workspace, "w1")
	c.Kmaster("apply", "-o", "json", "--dry-run").Expect(1, "has had a pillar").Report("w1=ok w2=failed never=ok")
	c.Kmaster("apply", "-o", "json").Expect(1, "has had a pillar").Report("w1=ok w2=failed never=ok")
	c.Kmaster("apply", "main", "--target", "w2", "--set", "word=typed").Expect(1, "has had a pillar")
	dropPillar(t, c.Workspace)
	c.Kmaster("apply").Expect(1, "the tree has no pillar")
	c.Join("w3")
	c.Kmaster("apply", "--target", "w3").Expect(1, "the tree has no pillar")
	must.Equal(t, "the words", c.Read("w1.out")+c.Read("w2.out")+c.Read("w3.out"), "given\ngiven\n")

	c.Kmaster("apply", "--allow-no-pillar").Expect(0)
	must.Equal(t, "the word", c.Read("w2.out"), "hello\n")
	c.Kmaster("apply").Expect(0)
}

func TestARollbackMayGoBackToNoPillarAndNoStates(t *testing.T) {
	c, _ := fleet(t, greeting, "w1", "w2")
	c.Write("top.sls.yaml", "base: {w1: [main]}\n")
	c.Kmaster("apply").Expect(0)
	c.States(greeting)
	withWord(c.Workspace, "*")
	c.Kmaster("apply").Expect(0)
	c.Kmaster("rollback", "-o", "json").Expect(0).Report("w1=changed w2=ok")
}

func TestANodeThatHasLostAGrainKeepsItsPillar(t *testing.T) {
	c, _ := fleet(t, greeting)
	joinWithGrains(c, "w1", "env: prod")
	withWord(c.Workspace, "G@env:prod")
	c.Kmaster("apply").Expect(0)
	c.Write("w1.grains", "")
	for range 2 {
		c.Kmaster("apply").Expect(1, "has had a pillar")
	}
	must.Equal(t, "the word", c.Read("w1.out"), "given\n")
	c.Kmaster("apply", "--allow-no-pillar").Expect(0)
	c.Kmaster("apply").Expect(0)
}

func TestAnApplyMustGiveStates(t *testing.T) {
	c, _ := fleet(t, greeting, "w1", "w2", "blank", "idle")
	top := func(target string) { c.Write("top.sls.yaml", "base: {'"+target+"': [main], blank: [empty]}\n") }
	c.Write("states/empty.sls", "{% if false %}a: test.nop{% endif %}\n")
	top("x*")
	c.Kmaster("apply", "--target", "w*").Expect(1, "no state to any targeted node (w1, w2)", "--allow-no-states")
	c.Kmaster("apply").Expect(1, "no targeted node was given any state")
	c.Kmaster("apply", "empty").Expect(1, "no targeted node was given any state")

	top("w*")
	for range 2 {
		c.Kmaster("apply").Expect(0)
	}
	before := c.Nodes()[3]
	top("w1")
	c.Kmaster("apply", "--prune", "-o", "json").Expect(1, "has had states").Report("w1=ok w2=failed blank=ok idle=ok")
	top("w*")
	c.Write("states/main.sls", "{% if grains.id == 'w1' %}"+greeting+"{% endif %}")
	c.Kmaster("apply", "--prune", "-o", "json").Expect(1, "--allow-no-states").Report("w1=ok w2=failed blank=ok idle=ok")
	must.Equal(t, "the desired state of "+before.ID, c.Nodes()[3].Revision, before.Revision)
	must.Equal(t, "its file", c.Read("w2.out"), "hello\n")

	c.Kmaster("apply", "--allow-no-states").Expect(0)
	c.Kmaster("apply").Expect(0)
}

func TestALocalApplyNeedsItsPillarAndAState(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	apply := func(flags ...string) harness.Result {
		return w.Run("kminion", append([]string{"apply", "--id", "w1", "--data-dir", "data"}, flags...)...)
	}
	w.States(greeting)
	withWord(w, "*")
	apply().Expect(0)
	withWord(w, "w2")
	apply().Expect(1, "--allow-no-pillar")
	dropPillar(t, w)
	apply("main", "--set", "word=typed").Expect(1, "--allow-no-pillar")
	must.Equal(t, "the word", w.Read("w1.out"), "given\n")
	apply("--allow-no-pillar").Expect(0)
	apply().Expect(0)

	w.States("")
	apply("--prune").Expect(1, "--allow-no-states")
	w.Write("top.sls.yaml", "base: {w2: [main]}\n")
	apply().Expect(1, "gives this node nothing", "--allow-no-states")
	apply("--allow-no-states").Expect(0)
	must.Equal(t, "the word", w.Read("w1.out"), "hello\n")
}

func TestATargetCannotNameAnUnknownNode(t *testing.T) {
	c, _ := fleet(t, greeting, "web1", "web2", "database")
	c.Kmaster("apply").Expect(0)
	for _, command := range []string{"apply", "ping", "rollback", "drift", "nodes", "exec true"} {
		for _, target := range []string{"L@web1,wbe2", "not L@wbe2", "web1 or wbe2", "web* and not ( wbe2 )"} {
			name, rest, _ := strings.Cut(command, " ")
			c.Kmaster(append([]string{name, "--target", target}, strings.Fields(rest)...)...).Expect(1, "names wbe2", `did you mean "web2"?`)
		}
	}
	c.Kmaster("ping", "--target", "wbe2").Expect(1, "no node matched", `did you mean "web2"?`)
	c.Kmaster("ping", "--target", "web* and not web[3]", "-o", "json").Expect(0).Report("web1=ok web2=ok")

	c.Kmaster("users", "add", "web", "--role", "operator", "--target", "L@web1,web2,web3").Expect(0)
	limited := func(target string) harness.Result {
		return c.Kmaster("ping", "--config", "web.yaml", "--target", target)
	}
	limited("L@web1,web2,web3").Expect(0)
	c.Kmaster("nodes", "--config", "web.yaml").Expect(0)
	limited("L@web1,wbe2").Expect(1, `did you mean "web2"?`)
	enrolled, unknown := limited("web* and not database").Expect(1), limited("web* and not databose").Expect(1)
	must.Equal(t, "what is said of another's node", enrolled.Stderr, strings.ReplaceAll(unknown.Stderr, "databose", "database"))
}

func joinWithGrains(c *harness.Cluster, id, grains string) *harness.Process {
	c.Write(id+".grains", grains)
	minion := c.StartMinion(id, "--token", c.Token(), "--grains", id+".grains")
	c.AwaitOnline(id, true)
	return minion
}

func TestTargetsSeeCurrentGrainsAtEveryMaster(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	c.States(greeting)
	c.Write("pillar/top.sls", "base: {'*': [env]}\n")
	c.Write("pillar/env.sls", "env: {{ grains.env }}\n")
	joinWithGrains(c, "w1", "env: old")
	joinWithGrains(c, "w2", "env: old")
	for i, master := range c.Masters {
		env := "env" + master.Dir
		c.Write("w2.grains", "env: "+env)
		target := []string{"G@env:", "I@env:", "not w1 and P@env:"}[i] + env
		c.Kmaster("apply", "--dry-run", "--master", master.Address, "--target", target, "-o", "json").Expect(0).Report("w2=changed")
	}

	c.Write("top.sls.yaml", "base: {'G@env:new': [main]}\nrollout:\n  - target: G@env:new\n")
	c.Write("w1.grains", "env: new")
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed w2=ok")
	c.Write("w2.grains", "env: first")
	c.Write("top.sls.yaml", "base: {'*': [main]}\nrollout:\n  - target: G@env:first\n")
	c.Kmaster("apply").Expect(0, "G@env:first: 1 node")
}

func TestATargetSaysWhoseGrainsAreUnknown(t *testing.T) {
	c, _ := fleet(t, greeting)
	joinWithGrains(c, "w1", "env: prod")
	other := joinWithGrains(c, "w2", "env: staging")
	ping := func(target string, flags ...string) harness.Result {
		return c.Kmaster(append([]string{"ping", "-o", "json", "--target", target}, flags...)...)
	}
	c.Write("w2.grains", "env: [")
	ping("G@env:prod").Expect(1, "whether the target selects w2", "cannot gather")
	ping("G@env:prod", "--skip-offline").Expect(0, "leaves out w2").Report("w1=ok")
	other.Signal(syscall.SIGSTOP)
	ping("G@env:prod").Expect(1, "whether the target selects w2", "has not answered")
	must.Equal(t, "warnings about a node that is left out by name", ping("G@env:prod and not w2").Expect(0).Stderr, "")
	stop(c, "w2", other)
	ping("G@env:prod").Expect(0, "leaves out w2", "offline").Report("w1=ok")
	c.Kmaster("nodes", "--target", "G@env:prod").Expect(0, "leaves out w2")
}

func TestJobsFailOnANodeThatTwoMachinesShare(t *testing.T) {
	c, _ := fleet(t, greeting, "w1", "w2")
	if err := os.CopyFS(c.Path("minions/copy"), os.DirFS(c.Path("minions/w1"))); err != nil {
		t.Fatal(err)
	}
	duplicate := c.StartMinion("w1", "--data-dir", "minions/copy")
	c.Master.Await("same identity")
	c.Kmaster("apply", "-o", "json").Expect(1, "2 machines have the same identity").Report("w1=failed w2=changed")
	c.Kmaster("ping", "-o", "json").Expect(1, "same identity").Report("w1=failed w2=ok")
	c.Kmaster("nodes").Expect(0, "same identity")
	must.Equal(t, "w1 has run", c.Exists("w1.out"), false)

	duplicate.Kill()
	must.Eventually(t, "the node is one machine again", func() bool { return c.Kmaster("ping").Code == 0 })
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed w2=ok")
}
