package e2e

import (
	"strings"
	"testing"
	"time"

	"kmaster/test/harness"
	"kmaster/test/must"
)

func withPillar(c *harness.Cluster, text string) {
	c.Write("pillar/top.sls", "base: {'*': [p]}\n")
	c.Write("pillar/p.sls", text)
}

func TestAHugePillarFailsItsJobAndNotTheMaster(t *testing.T) {
	c, _ := fleet(t, greeting, "w1", "w2")
	c.Master.LimitData(1536 << 20)
	withPillar(c, "a:\n{% for i in range(3000) %}{% for j in range(3000) %}- 1\n{% endfor %}{% endfor %}")
	c.Kmaster("apply", "--dry-run", "-o", "json").Expect(1, "pillar/p.sls", "memory limit of 384 MiB").Report("w1=failed w2=failed")

	withPillar(c, "word: large\n{% for i in range(50000) %}host{{ i }}: {address: 10.0.0.1, note: {{ 'x' * 40 }}}\n{% endfor %}")
	c.Kmaster("apply", "-o", "json").Expect(0).Report("w1=changed w2=changed")

	c.Write("top.sls.yaml", "base: {'*': ["+strings.Repeat("main,", 400_000)+"]}\n")
	c.Kmaster("apply").Expect(1, "top.sls.yaml", "memory limit")
	c.Kmaster("ping").Expect(0)
}

func TestASlowPillarHoldsUpNoOtherJobAndEndsWithItsOwn(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t)
	w.Env = append(w.Env, "GOMAXPROCS=2")
	c := w.StartCluster()
	c.States(greeting)
	for _, id := range []string{"s1", "s2", "s3", "quick"} {
		c.Join(id)
	}
	withPillar(c, "{% for i in range(100000) %}{% do ('a' * 17 ~ '!')|regex_search('^(a+)+$') %}{% endfor %}")
	before := c.Master.CPUTime()
	slow := detach(c, "--dry-run", "--target", "s*")
	must.Eventually(t, "the master is busy", func() bool { return c.Master.CPUTime()-before > time.Second/2 })

	withPillar(c, "word: quick\n")
	c.Kmaster("apply", "--target", "quick").Expect(0)
	awaitStatus(t, c, slow, "s1", "pending")

	c.Kmaster("jobs", "cancel", slow).Expect(0)
	started := time.Now()
	c.Kmaster("apply", "-o", "json").Expect(0).Report("quick=ok s1=changed s2=changed s3=changed")
	if took := time.Since(started); took > 20*time.Second {
		t.Errorf("the nodes of the cancelled job were held for %v", took)
	}
}
