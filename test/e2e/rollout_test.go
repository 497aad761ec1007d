package e2e

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

// loggingStates has each node log its own start and end. In between it waits while NODE.hold exists, and then fails if
// NODE.bad does.
const loggingStates = `
work:
  cmd.run:
    - name: >-
        cd $DIR; echo +{{ grains.id }} >>events; sleep {{ pillar.get('work', 0) }};
        while [ -e {{ grains.id }}.hold ]; do sleep 0.05; done; echo -{{ grains.id }} >>events; [ ! -e {{ grains.id }}.bad ]
`

// converge enrols minions and applies the greeting. IDs that start with m have the role master.
func converge(c *harness.Cluster, ids ...string) map[string]*harness.Process {
	tokens := map[bool]string{
		true:  c.Token("--role", "master", "--uses", "50", "--apply=false"),
		false: c.Token("--role", "node", "--uses", "50", "--apply=false"),
	}
	minions := map[string]*harness.Process{}
	for _, id := range ids {
		minions[id] = c.StartMinion(id, "--token", tokens[id[0] == 'm'])
	}
	for _, minion := range minions {
		minion.Await(connected)
	}
	c.States(greeting)
	c.Kmaster("apply").Expect(0)
	return minions
}

func loggingFleet(t *testing.T, ids string, flags ...string) (*harness.Cluster, map[string]*harness.Process) {
	t.Helper()
	t.Parallel()
	c := harness.NewCluster(t, flags...)
	minions := converge(c, strings.Fields(ids)...)
	c.States(loggingStates)
	return c, minions
}

func events(c *harness.Cluster) string { return strings.Join(strings.Fields(c.Read("events")), " ") }

func awaitEvent(t *testing.T, c *harness.Cluster, event string) {
	t.Helper()
	must.Eventually(t, "a node logs "+event, func() bool { return strings.Contains(c.Read("events"), event+"\n") })
}

// peak returns how many nodes were at work together, and the nodes in the order that they started.
func peak(log string) (most int, started []string) {
	working := 0
	for event := range strings.FieldsSeq(log) {
		if id, starts := strings.CutPrefix(event, "+"); starts {
			working, started = working+1, append(started, id)
		} else {
			working--
		}
		most = max(most, working)
	}
	return most, started
}

func letGo(t *testing.T, c *harness.Cluster, id string) {
	t.Helper()
	if err := syscall.Unlink(c.Path(id + ".hold")); err != nil {
		t.Fatal(err)
	}
}

func TestARolloutOutlivesItsLeaderAndItsClient(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	var ids []string
	for i := range 20 {
		ids = append(ids, fmt.Sprintf("w%02d", i))
	}
	converge(c, ids...)
	c.States(loggingStates)
	c.Write("w07.hold", "")
	leader := c.Leader()
	apply := c.Start("kmaster", "apply", "--master", leader.Address, "--batch", "12%", "--set", "work=0.1")
	awaitEvent(t, c, "+w07")
	job := jobs(c)[0].ID
	apply.Kill()
	leader.Kill()
	letGo(t, c, "w07")

	awaitEvent(t, c, "-w19")
	c.Kmaster("jobs", "watch", job, "--master", c.Addresses(), "-o", "json").Expect(0).Report(strings.Join(ids, "=changed ") + "=changed")
	most, started := peak(events(c))
	slices.Sort(started)
	if most < 2 || most > 3 || !slices.Equal(started, ids) {
		t.Errorf("with batches of 3, %d nodes were at work together: %s", most, events(c))
	}
}

func TestStagesBoundDisruptionAcrossOverlappingApplies(t *testing.T) {
	c, _ := loggingFleet(t, "m1 m2 m3 w1 w2 w3 w4 w5 w6 w7")
	c.Write("top.sls.yaml", "rollout: [{target: 'role:master', batch: 1}, {target: 'role:node', batch: 20%}]\nbase: {'*': [main]}\n")
	c.Write("m2.hold", "")
	detach(c, "--set", "work=0.05")
	awaitEvent(t, c, "+m2")
	second := c.Start("kmaster", "apply", "main", "--target", "m1")
	second.Await("waiting for the earlier job")
	letGo(t, c, "m2")
	second.Wait().Expect(0)

	workers, inOrder := strings.CutPrefix(events(c), "+m1 -m1 +m2 -m2 +m3 -m3 ")
	workers, queued := strings.CutSuffix(workers, " +m1 -m1")
	if most, started := peak(workers); !inOrder || !queued || most > 2 || len(started) != 7 {
		t.Errorf("the nodes logged %s", events(c))
	}
}

func TestARolloutStopsAtTheFirstFailureUnlessItHasABudget(t *testing.T) {
	c, _ := loggingFleet(t, "w1 w2 w3 w4 w5")
	c.Write("w1.bad", "")
	c.Kmaster("apply", "--batch", "1", "-o", "json").Expect(1, "w1 ended failed").Report("w1=failed w2=skipped w3=skipped w4=skipped w5=skipped")
	must.Equal(t, "events", events(c), "+w1 -w1")
	for _, flags := range [][]string{{"--batch", "1", "--max-failures", "1"}, nil} {
		got := c.Kmaster(append([]string{"apply", "-o", "json"}, flags...)...).Expect(1).Report("w1=failed w2=changed w3=changed w4=changed w5=changed")
		must.Equal(t, "the job's status", got.Status, "failed")
	}
	for _, batch := range []string{"0", "101%", "half", "-1"} {
		c.Kmaster("apply", "--batch", batch).Expect(1, "a batch is a number")
	}
	c.Kmaster("apply", "--soak", "25h").Expect(1, "job time limit")
}

func TestOfflineNodesSpendTheBudgetAndNeverHangARollout(t *testing.T) {
	c, minions := loggingFleet(t, "w1 w2 w3 w4", "--lost-after", "2s")
	stop(c, "w1", minions["w1"])
	c.Write("w2.hold", "")
	apply := c.Start("kmaster", "apply", "--batch", "1", "--max-failures", "1", "--wait", "2s", "-o", "json")
	awaitEvent(t, c, "+w2")
	minions["w2"].Kill()
	apply.Wait().Expect(3).Report("w1=unreachable w2=interrupted w3=skipped w4=skipped")
	letGo(t, c, "w2")

	c.StartMinion("w2").Await(connected)
	c.Write("w2.hold", "")
	c.Write("events", "")
	apply = c.Start("kmaster", "apply", "--batch", "1", "--skip-offline", "--wait", "2s", "-o", "json")
	awaitEvent(t, c, "+w2")
	stop(c, "w3", minions["w3"])
	letGo(t, c, "w2")
	apply.Wait().Expect(3).Report("w2=changed w3=unreachable w4=changed")
}

func TestARolloutCanBePausedResumedAndCancelled(t *testing.T) {
	c, _ := loggingFleet(t, "w1 w2 w3")
	c.Write("w1.hold", "")
	c.Write("w2.hold", "")
	job := detach(c, "--batch", "1", "--soak", "600ms")
	awaitEvent(t, c, "+w1")
	watch := c.Start("kmaster", "jobs", "watch", job, "-o", "json")
	for range 2 {
		c.Kmaster("jobs", "pause", job).Expect(0, "is paused")
	}
	watch.Await("paused until")
	letGo(t, c, "w1")
	c.Kmaster("exec", "--target", "*", "--", "sleep", "1").Expect(0)
	c.Kmaster("apply", "--dry-run").Expect(0)
	must.Equal(t, "events while paused", events(c), "+w1 -w1")

	c.Kmaster("jobs", "resume", job).Expect(0)
	awaitEvent(t, c, "+w2")
	for range 2 {
		c.Kmaster("jobs", "cancel", job).Expect(0, "cancelled")
	}
	letGo(t, c, "w2")
	must.Equal(t, "status", watch.Wait().Expect(1, "cancelled: by admin").Report("w1=changed w2=changed w3=skipped").Status, "cancelled")
	c.Kmaster("jobs", "resume", job).Expect(1, "already ended")
	audit := c.Kmaster("audit").Expect(0).Stdout
	for _, action := range []string{"jobs pause", "jobs resume", "jobs cancel"} {
		must.Equal(t, "audit entries of "+action, strings.Count(audit, action), 1)
	}

	c.Write("events", "")
	c.Start("kmaster", "apply", "--canary", "1", "--soak", "1h").Await("soaking for 1h0m0s after batch 1 of 2")
	must.Equal(t, "events while soaking", events(c), "+w1 -w1")
}

func TestAStageThatReadsANodesOwnGrainsIsWarnedOf(t *testing.T) {
	c, _ := loggingFleet(t, "w1")
	c.Write("top.sls.yaml", "rollout: [{target: 'G@kernel:Linux', batch: 1}]\nbase: {'*': [main]}\n")
	c.Kmaster("apply").Expect(0, "top.sls.yaml:1: a node can choose whether it is in the stage")
}

func TestAFailedRolloutIsUndoneOnTheNodesThatItChanged(t *testing.T) {
	c, _ := loggingFleet(t, "w1 w2 w3")
	before := c.Nodes()
	c.States(greeting + loggingStates)
	c.Write("w2.bad", "")
	result := c.Kmaster("apply", "--batch", "1", "--rollback", "--set", "word=bad", "-o", "json").Expect(1)
	failed := result.Report("w1=rolled-back w2=rolled-back w3=skipped").Nodes["w2"]
	must.Equal(t, "the state that caused it", failed.States[1].Status, "failed")
	must.Equal(t, "reports of w1", strings.Count(result.Stdout, `"w1":`), 1)
	must.Equal(t, "files", c.Read("w1.out")+c.Read("w2.out")+c.Read("w3.out"), "hello\nhello\nhello\n")
	must.Equal(t, "desired states", fmt.Sprint(c.Nodes()), fmt.Sprint(before))
}

func TestRollbackRepeatsAnEarlierApplyWithItsOverrides(t *testing.T) {
	c, _ := loggingFleet(t, "w1 w2")
	first := c.Nodes()[0].Revision
	c.Kmaster("rollback").Expect(1, "no targeted node has an earlier revision")
	c.States(greeting + "second: test.nop\n")
	for range 2 {
		c.Kmaster("apply", "--set", "word=second").Expect(0)
	}
	c.States(greeting + loggingStates)
	c.Write("w1.bad", "")
	bad := c.Kmaster("apply", "--batch", "1", "--set", "word=third", "-o", "json").Expect(1).Report("w1=failed w2=skipped").Revision

	c.Kmaster("rollback", "--dry-run", "--exit-code").Expect(2, "from which a later apply has moved 1 node", "1 pillar override")
	must.Equal(t, "after the dry run", c.Read("w1.out"), "third\n")
	c.Kmaster("rollback", "-o", "json").Expect(0).Report("w1=changed w2=ok")
	must.Equal(t, "after the first rollback", c.Read("w1.out"), "second\n")
	second := c.Nodes()[0].Revision
	c.Kmaster("rollback").Expect(0, first[:12]+", the one before the present")
	must.Equal(t, "after the second", c.Read("w1.out"), "hello\n")
	c.Kmaster("rollback", strings.ToUpper(second[:8]), "--target", "w2").Expect(0)
	must.Equal(t, "after one by name", c.Read("w1.out")+c.Read("w2.out"), "hello\nsecond\n")
	c.Kmaster("rollback", bad[:8]).Expect(1, "never been applied")
	c.Kmaster("rollback", "nothing").Expect(1, "no revision")

	var listed []struct {
		Nodes int
		By    string `json:"applied_by"`
	}
	c.Kmaster("revisions", "-o", "json").Expect(0).Decode(&listed)
	must.Equal(t, "history", fmt.Sprint(listed), "[{0 } {1 admin} {1 admin}]")
}

func TestOnlyThoseWhoMayApplyCanSteerARollout(t *testing.T) {
	c, _ := loggingFleet(t, "w1 w2")
	c.Kmaster("apply").Expect(0)
	c.Kmaster("users", "add", "viewer", "--role", "viewer").Expect(0)
	c.Kmaster("users", "add", "operator", "--role", "operator").Expect(0)
	c.Kmaster("users", "add", "limited", "--role", "operator", "--target", "w*").Expect(0)
	job := detach(c, "--batch", "1", "--soak", "1h")
	as(c, "viewer", "jobs", "pause", job).Expect(1, "operator")
	as(c, "limited", "jobs", "cancel", job).Expect(1, "nobody else's")
	as(c, "operator", "jobs", "cancel", job).Expect(0)
	own := as(c, "limited", "apply", "--batch", "1", "--soak", "1h", "--detach").Expect(0).Line()
	as(c, "limited", "jobs", "pause", own).Expect(0)
	c.Kmaster("users", "set", "limited", "--role", "operator", "--target", "w1").Expect(0)
	as(c, "limited", "jobs", "resume", own).Expect(1, "reaches beyond")
}

func TestAFleetChangeFollowsTheStages(t *testing.T) {
	c, _ := loggingFleet(t, "m1 m2 m3")
	c.Write("top.sls.yaml", "rollout: [{target: 'role:master', batch: 1}]\non_fleet_change: [main]\nbase: {'*': [main]}\n")
	c.Kmaster("apply", "--set", "work=0.2").Expect(0)
	c.Write("events", "")
	c.Join("w1", "--apply=false")
	awaitEvent(t, c, "-m3")
	must.Equal(t, "events", events(c), "+m1 -m1 +m2 -m2 +m3 -m3")
}

func TestANodeThatMissedARollbackUndoesWhenItReturns(t *testing.T) {
	c, minions := loggingFleet(t, "w1 w2")
	c.States(greeting + loggingStates)
	c.Write("w2.bad", "")
	c.Write("w2.hold", "")
	apply := c.Start("kmaster", "apply", "--batch", "1", "--rollback", "--set", "word=bad", "--wait", "2s", "-o", "json")
	awaitEvent(t, c, "+w2")
	stop(c, "w1", minions["w1"])
	letGo(t, c, "w2")
	job := apply.Wait().Expect(1, "not undone").Report("w1=changed w2=rolled-back").ID
	must.Equal(t, "while it is away", c.Read("w1.out"), "bad\n")
	c.StartMinion("w1")
	awaitStatus(t, c, job, "w1", "rolled-back")
	must.Equal(t, "once it is back", c.Read("w1.out"), "hello\n")
}

func TestNewNodesKeepToBatchesUnlessTheirStageSaysOtherwise(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("w1", "--apply=false")
	c.Join("w2", "--apply=false")
	c.States("broken: test.fail_without_changes\n")
	c.Write("top.sls.yaml", "rollout: [{target: '*', batch: 1}]\nbase: {'*': [main]}\n")
	c.Kmaster("apply", "-o", "json").Expect(1).Report("w1=failed w2=skipped")
	c.Write("top.sls.yaml", "rollout: [{target: '*', batch: 1, new_nodes: together}]\nbase: {'*': [main]}\n")
	c.Kmaster("apply", "-o", "json").Expect(1).Report("w1=failed w2=failed")
	for _, flag := range []string{"--batch=1", "--batch=50%", "--canary=1"} {
		c.Kmaster("apply", flag, "-o", "json").Expect(1).Report("w1=failed w2=skipped")
	}
	c.States(greeting)
	c.Kmaster("apply", "--batch", "2", "--soak", "1h").Expect(0, "--soak and --max-failures hold none back")
}

func TestAppliesToDifferentNodesShareTheirStagesSize(t *testing.T) {
	c, _ := loggingFleet(t, "m1 m2")
	c.Write("top.sls.yaml", "rollout: [{target: 'role:master', batch: 1}]\nbase: {'*': [main]}\n")
	c.Write("m1.hold", "")
	detach(c, "--target", "m1")
	awaitEvent(t, c, "+m1")
	second := c.Start("kmaster", "apply", "--target", "m2")
	second.Await("is at work in the same stage")
	letGo(t, c, "m1")
	second.Wait().Expect(0)
	must.Equal(t, "events", events(c), "+m1 -m1 +m2 -m2")
}

func TestTheMastersOwnJobStopsAtAFailureUntilThatIsMended(t *testing.T) {
	c, _ := loggingFleet(t, "m1 m2 m3")
	c.Write("top.sls.yaml", "rollout: [{target: 'role:master', batch: 1}]\non_fleet_change: [main]\nbase: {'*': [main]}\n")
	c.Kmaster("apply").Expect(0)
	c.Write("events", "")
	c.Write("m1.bad", "")
	c.Join("w1", "--apply=false")
	must.Eventually(t, "the failure is listed", func() bool { return strings.Contains(c.Kmaster("nodes").Stderr, "kmaster:fleet-change failed on m1") })
	if err := syscall.Unlink(c.Path("m1.bad")); err != nil {
		t.Fatal(err)
	}
	c.Kmaster("apply", "--target", "m1").Expect(0)
	awaitEvent(t, c, "-m3")
	must.Equal(t, "events", events(c), "+m1 -m1 +m1 -m1 +m2 -m2 +m3 -m3")
}
