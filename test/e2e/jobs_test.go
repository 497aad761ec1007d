package e2e

import (
	"os"
	"strings"
	"testing"
	"time"

	"kmaster/internal/api/report"
	"kmaster/test/must"
)

func TestALongStateIsRunningNotLost(t *testing.T) {
	c, _ := fleet(t, "slow:\n  cmd.run:\n    - name: sleep 3\n"+held, "w1")
	apply := c.Start("kmaster", "apply", "--wait", "1s", "-o", "json")
	c.Await("w1.runs") // three times --wait has passed

	job := jobs(c)[0].ID
	shown := c.Kmaster("jobs", "show", job, "-o", "json").Expect(0).Report("w1=running")
	must.Equal(t, "status", shown.Status, report.JobRunning)
	watch := c.Start("kmaster", "jobs", "watch", job, "--wait", "1s", "-o", "json")
	release(t, c)
	apply.Wait().Expect(0).Report("w1=changed")
	watch.Wait().Expect(0).Report("w1=changed")
}

func TestEveryTargetEndsWithAStatus(t *testing.T) {
	c, minions := fleet(t, held, "busy", "dead")
	stop(c, "dead", minions["dead"])
	job := detach(c, "--wait", "1s")
	c.Join("late")

	awaitStatus(t, c, job, "dead", report.NodeUnreachable)
	c.Await("busy.runs")
	c.Kmaster("jobs", "show", job, "-o", "json").Expect(0).Report("busy=running dead=unreachable")
	release(t, c)
	c.Kmaster("jobs", "watch", job, "-o", "json").Expect(3).Report("busy=changed dead=unreachable")
	must.Equal(t, "a node that enrolled later ran the job", c.Exists("late.runs"), false)

	c.Kmaster("apply", "--skip-offline", "-o", "json").Expect(0, "left out 1 offline node").Report("busy=changed late=changed")
}

func TestAMinionKilledInMidJobIsInterruptedAndDoesNotRunItAgain(t *testing.T) {
	c, minions := fleet(t, held, "w1")
	apply := c.Start("kmaster", "apply", "-o", "json")
	c.Await("w1.runs")
	minions["w1"].Kill()
	release(t, c)
	c.StartMinion("w1")
	apply.Wait().Expect(3).Report("w1=interrupted")
	must.Equal(t, "runs", c.Read("w1.runs"), "run\n")
}

func TestAResultOutlivesTheMaster(t *testing.T) {
	c, _ := fleet(t, held+greeting, "w1")
	apply := c.Start("kmaster", "apply", "--wait", "1m", "-o", "json")
	c.Await("w1.runs")
	c.Master.Kill()
	release(t, c)
	c.Await("w1.out")
	c.StartMaster()

	result := apply.Wait().Expect(0).Report("w1=changed")
	must.Equal(t, "output", result.Nodes["w1"].States[0].Changes["stdout"], any("released"))
	must.Equal(t, "runs", c.Read("w1.runs"), "run\n")
	must.Equal(t, "jobs", len(jobs(c)), 1)
}

func TestLosingTheMasterInMidJobExitsWith4AndNamesTheJob(t *testing.T) {
	c, _ := fleet(t, held, "w1")
	apply := c.Start("kmaster", "apply", "--wait", "2s", "-o", "json")
	c.Await("w1.runs")
	job := jobs(c)[0].ID
	c.Master.Kill()

	partial := apply.Wait().Expect(4, "kmaster jobs watch "+job).Report("")
	must.Equal(t, "status", partial.Status, report.JobRunning)
	release(t, c)
	c.StartMaster()
	c.Kmaster("jobs", "watch", job, "-o", "json").Expect(0).Report("w1=changed")
}

func TestALateWatcherGetsTheWholeReport(t *testing.T) {
	c, _ := fleet(t, greeting+"{% if grains.id == 'slow' %}"+held+"{% endif %}", "quick", "slow")
	job := detach(c)
	awaitStatus(t, c, job, "quick", report.NodeChanged)
	midway := c.Start("kmaster", "jobs", "watch", job, "-o", "json")
	midway.Await(`"quick"`)
	release(t, c)
	midway.Wait().Expect(0).Report("quick=changed slow=changed")

	c.Kmaster("jobs", "watch", job, "--exit-code", "-o", "json").Expect(2).Report("quick=changed slow=changed")
}

func TestAJobWaitsForAMinionThatIsRestarting(t *testing.T) {
	c, minions := fleet(t, greeting, "w1")
	stop(c, "w1", minions["w1"])
	job := detach(c, "--wait", "1m")
	c.Kmaster("jobs", "show", job, "-o", "json").Expect(0).Report("w1=pending")
	c.Master.Kill()
	c.StartMaster()
	c.StartMinion("w1")
	c.Kmaster("jobs", "watch", job, "-o", "json").Expect(0).Report("w1=changed")
}

func TestAJobNeverRunsAfterItsDeadline(t *testing.T) {
	c, minions := fleet(t, greeting, "w1")
	stop(c, "w1", minions["w1"])
	job := c.Kmaster("apply", "--wait", "1s", "-o", "json").Expect(3).Report("w1=unreachable").ID

	c.StartMinion("w1")
	c.Kmaster("exec", "--target", "w1", "--", "true").Expect(0) // jobs run in order, so the first one had its turn
	must.Equal(t, "the expired job ran", c.Exists("w1.out"), false)
	c.Kmaster("jobs", "show", job, "-o", "json").Expect(0).Report("w1=unreachable")
}

func TestAppliesOnOneNodeTakeTurns(t *testing.T) {
	c, _ := fleet(t, `
turn:
  cmd.run:
    - name: echo in >> $DIR/turns; while [ -e $DIR/hold ]; do sleep 0.05; done; sleep 0.2; echo out >> $DIR/turns
`, "w1")
	first := c.Start("kmaster", "apply")
	c.Await("turns")
	local := c.Start("kminion", "apply", "--data-dir", "minions/w1")
	deadline := time.Now().Add(2 * time.Second)
	queued := detach(c, "--wait", "1s")
	must.Eventually(t, "the queued job's --wait has passed", func() bool { return time.Now().After(deadline) })
	release(t, c)

	first.Wait().Expect(0)
	local.Wait().Expect(0)
	c.Kmaster("jobs", "watch", queued).Expect(0)
	must.Equal(t, "turns", c.Read("turns"), strings.Repeat("in\nout\n", 3))
}

func TestATimeoutKillsTheWholeProcessGroupAndFreesTheNode(t *testing.T) {
	const hang = "(trap '' TERM; while [ -e $DIR/hold ]; do sleep 0.05; done) & echo $! > $DIR/pid; wait"
	c, _ := fleet(t, "hang:\n  cmd.run:\n    - name: "+hang+"\n", "w1")
	for _, args := range [][]string{
		{"apply", "--timeout", "1s"},
		{"exec", "--timeout", "1s", "--target", "w1", "--shell", strings.ReplaceAll(hang, "$DIR", c.Dir)},
	} {
		c.Write("pid", "")
		c.Kmaster(args...).Expect(1, "w1: failed", "after 1s")
		pid := strings.TrimSpace(c.Read("pid"))
		must.Equal(t, "the command started", pid != "", true)
		must.Eventually(t, "the command's child is dead", func() bool {
			status, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(status), ") Z ")
		})
	}
	c.States(greeting)
	c.Kmaster("apply").Expect(0)
}
