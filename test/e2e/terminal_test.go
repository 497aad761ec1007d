package e2e

import (
	"os"
	"strings"
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

const (
	question = "Continue? [y/N]"
	ctrlC    = "\x03"
	ctrlD    = "\x04"
)

func TestATerminalIsAskedBeforeAnythingChanges(t *testing.T) {
	c, _ := fleet(t, greeting, "w1", "w2")
	answer := func(keys string) harness.Result {
		apply := c.StartOnTerminal("kmaster", "apply")
		apply.Await(question)
		apply.Type(keys)
		return apply.Wait()
	}
	for _, keys := range []string{"n\n", "\n", "yesterday\n", ctrlC, ctrlD} {
		answer(keys).Expect(1, "to 2 nodes", "nothing was applied")
	}
	must.Equal(t, "jobs", len(jobs(c)), 0)
	c.StartOnTerminal("kmaster", "apply", "--dry-run").Wait().Expect(0, "would change")
	must.Equal(t, "written without consent", c.Exists("w1.out"), false)

	answer(" Y\n").Expect(0)
	must.Equal(t, "file", c.Read("w2.out"), "hello\n")
	c.StartOnTerminal("kmaster", "apply", "--yes", "--set", "word=bye").Wait().Expect(0, "\x1b[31m-hello\x1b[0m", "\x1b[32m+bye\x1b[0m")
	c.Env = append(c.Env, "NO_COLOR=1")
	plain := c.StartOnTerminal("kmaster", "apply", "--yes").Wait().Expect(0, "+hello").Stdout
	must.Equal(t, "colour despite NO_COLOR", strings.Contains(plain, "\x1b[0m"), false)
}

func TestCtrlCLeavesTheJobRunningAndSaysHowToAttach(t *testing.T) {
	c, _ := fleet(t, greeting+held, "w1")
	c.Env = nil
	apply := c.StartOnTerminal("kmaster", "apply", "--yes", "--config", "master/admin.yaml")
	apply.Await("1/2  held")
	apply.Type(ctrlC)
	_, advice, _ := strings.Cut(apply.Wait().Expect(4, "to attach again: kmaster jobs watch ").Stdout, "to attach again: kmaster ")

	watch := c.StartOnTerminal("kmaster", strings.Fields(advice)...)
	watch.Await("0 of 1 node done")
	release(t, c)
	watch.Wait().Expect(0, "released", "succeeded")
	must.Equal(t, "runs", c.Read("w1.runs"), "run\n")
}

func TestApplyNamesTheCommitAndSaysIfItIsDirtyOrBehind(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	commit := func() string {
		c.Git(".", "add", "states", "top.sls.yaml")
		c.Git(".", "commit", "--message", "Change")
		return c.Git(".", "rev-parse", "HEAD")[:12]
	}
	c.Git(".", "init")
	first := commit()
	c.Kmaster("apply").Expect(0, "at commit "+first+" to 1 node.\nJob ") // with no warning in between

	c.Write("states/new.sls", "")
	c.Kmaster("apply", "--dry-run").Expect(0, "the checkout is dirty")
	c.Kmaster("revisions").Expect(0, first+"-dirty")
	second := commit()
	c.Kmaster("apply").Expect(0, "at commit "+second+" to 1 node.\nJob ")

	c.Git(".", "checkout", first)
	c.Kmaster("apply", "--dry-run").Expect(0, "1 commit behind the fleet, which runs commit "+second)

	if err := os.RemoveAll(c.Path(".git")); err != nil {
		t.Fatal(err)
	}
	c.Git(".", "init")
	c.Write("states/other.sls", "")
	commit()
	c.Kmaster("apply", "--dry-run").Expect(0, "may be behind the fleet, which runs commit "+second)
}
