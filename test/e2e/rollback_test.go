package e2e

import (
	"strings"
	"testing"

	"kmaster/test/harness"
)

func TestRollbackAfterAnApplyThatLeftNothingKeepsTheFleetDefault(t *testing.T) {
	c, _ := witnessedFleet(t, "w1")
	c.States(greeting)
	good := c.Kmaster("apply", "--set", "word=good", "-o", "json").Expect(0).Report("w1=changed").Revision
	for _, bad := range []string{"{{ 1 + }}", greeting + "broken: test.fail_without_changes\n"} {
		c.States(bad)
		c.Kmaster("apply", "--rollback").Expect(1)
		c.Kmaster("rollback").Expect(0, "which the last apply did not replace")
		equal(t, "the file", c.Read("w1.out"), "good\n")
	}
	c.Kmaster("rollback", good[:1]).Expect(1, "at least 4 characters")
}

func TestRollbackByNameDoesNotSpreadTheOverridesOfOneNode(t *testing.T) {
	c, _ := witnessedFleet(t, "w1 w2")
	c.States(greeting)
	revision := c.Kmaster("apply", "--target", "w1", "--set", "word=trial", "-o", "json").Expect(0).Report("w1=changed").Revision
	c.Kmaster("rollback", revision[:8]).Expect(0, "to the whole fleet")
	equal(t, "files", c.Read("w1.out")+c.Read("w2.out"), "hello\nhello\n")
}

func TestNewNodesThatIgnoreTheBatchSizeAreWarnedOf(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	c.Join("w1", "--apply=false")
	c.Join("w2", "--apply=false")
	c.States("broken: test.fail_without_changes\n")
	const warning = "warning: 2 nodes have never converged, and start all at once"
	for _, flag := range []string{"--batch=1", "--batch=50%", "--canary=1"} {
		c.Kmaster("apply", flag, "-o", "json").Expect(1, warning).Report("w1=failed w2=failed")
	}
	c.States(greeting)
	if told := c.Kmaster("apply", "--batch", "2", "--soak", "1h").Expect(0, "--soak and --max-failures hold none back").Stderr; strings.Contains(told, warning) {
		t.Errorf("a batch that all nodes fit in gave %s", told)
	}
}
