package e2e

import (
	"testing"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func TestRollbackAfterAnApplyThatLeftNothingKeepsTheFleetDefault(t *testing.T) {
	c, _ := loggingFleet(t, "w1")
	c.States(greeting)
	good := c.Kmaster("apply", "--set", "word=good", "-o", "json").Expect(0).Report("w1=changed").Revision
	for _, bad := range []string{"{{ 1 + }}", greeting + "broken: test.fail_without_changes\n"} {
		c.States(bad)
		c.Kmaster("apply", "--rollback").Expect(1)
		c.Kmaster("rollback").Expect(0, "which the last apply did not replace")
		must.Equal(t, "the file", c.Read("w1.out"), "good\n")
	}
	c.Kmaster("rollback", good[:1]).Expect(1, "at least 4 characters")
}

func TestRollbackByNameDoesNotSpreadTheOverridesOfOneNode(t *testing.T) {
	c, _ := loggingFleet(t, "w1 w2")
	c.States(greeting)
	revision := c.Kmaster("apply", "--target", "w1", "--set", "word=trial", "-o", "json").Expect(0).Report("w1=changed").Revision
	c.Kmaster("rollback", revision[:8]).Expect(0, "to the whole fleet")
	must.Equal(t, "files", c.Read("w1.out")+c.Read("w2.out"), "hello\nhello\n")
}

func TestOneRollbackTakesEachNodeBackThroughItsOwnHistory(t *testing.T) {
	t.Parallel()
	c := harness.NewClusterOf(t, 3)
	converge(c, "w1", "w2", "w3")
	for _, step := range [][2]string{{"w1", "first"}, {"w2", "second"}, {"L@w1,w2", "bad"}} {
		c.States(greeting + step[1] + ": test.nop\n")
		c.Kmaster("apply", "--target", step[0], "--set", "word="+step[1]).Expect(0)
	}
	c.Leader().Kill()
	files := func() string { return c.Read("w1.out") + c.Read("w2.out") + c.Read("w3.out") }
	at := "--master=" + c.Addresses()
	c.Kmaster("users", "add", "limited", "--role", "operator", "--target", "w*", at, "--wait=1m").Expect(0)
	as(c, "limited", "rollback", at).Expect(1, "may not use --set")
	c.Kmaster("rollback", at, "--wait=1m", "-o", "json").Expect(0, "each node's own history").Report("w1=changed w2=changed w3=ok")
	must.Equal(t, "files", files(), "first\nsecond\nhello\n")
	c.Kmaster("rollback", at).Expect(0)
	must.Equal(t, "files", files(), "hello\nhello\nhello\n")
}

func TestANewNodeGetsWhatTheFleetHasReachedByTargets(t *testing.T) {
	c, _ := loggingFleet(t, "w1 w2")
	c.States(greeting)
	for _, id := range []string{"w1", "w2"} {
		c.Kmaster("apply", "--target", id, "--set", "word=new").Expect(0)
	}
	c.Join("w3", "--apply")
	c.Await("w3.out")
	must.Equal(t, "the new node's file", c.Read("w3.out"), "new\n")
}
