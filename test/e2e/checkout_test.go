package e2e

import (
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestWithStatesTheRestOfTheTreeCanMakeTheCheckoutDirty(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	c.Write("pillar/top.sls", "")
	c.Git(".", "init", "-q")
	c.Git(".", "add", "top.sls.yaml", "states", "pillar")
	c.Git(".", "commit", "-qm", "tree")
	isDirty := func() bool {
		return strings.Contains(c.Kmaster("apply", "--dry-run", "--states", "states").Expect(0).Stderr, "dirty")
	}
	must.Equal(t, "dirty at first", isDirty(), false)
	for _, name := range []string{"top.sls.yaml", "pillar/top.sls"} {
		before := c.Read(name)
		c.Write(name, before+"# edited\n")
		must.Equal(t, "dirty after an edit of "+name, isDirty(), true)
		c.Write(name, before)
	}
}
