package e2e

import (
	"os/exec"
	"strings"
	"testing"

	"kmaster/test/must"
)

func TestWithStatesTheRestOfTheTreeCanMakeTheCheckoutDirty(t *testing.T) {
	c, _ := fleet(t, greeting, "w1")
	c.Write("pillar/top.sls", "")
	for _, line := range []string{"init -q", "add top.sls.yaml states pillar", "-c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm tree"} {
		if out, err := exec.Command("git", append([]string{"-C", c.Dir}, strings.Fields(line)...)...).CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v\n%s", line, err, out)
		}
	}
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
