package diff_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"kmaster"
	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
	"kmaster/test/must"
)

// shipped returns a repository of the shipped tree, with one pillar value edited since its commit.
func shipped(b *testing.B) string {
	repo := difftest.NewRepo(b)
	must.Succeed(b, os.CopyFS(repo, kmaster.Tree))
	difftest.Commit(b, repo)
	site, err := os.ReadFile(repo + "/pillar/site.sls")
	must.Succeed(b, err)
	return difftest.Write(b, repo, "-- pillar/site.sls --\n", string(site), "kubelet: {config: {maxPods: 200}}\n")
}

// reportCPU reports the processor time until the benchmark ends, which a busy machine does not stretch.
func reportCPU(b *testing.B) func() {
	used := func() (seconds float64) {
		for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
			var usage syscall.Rusage
			must.Succeed(b, syscall.Getrusage(who, &usage))
			seconds += time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
		}
		return seconds
	}
	start := used()
	return func() { b.ReportMetric((used()-start)/float64(b.N), "cpu-s/op") }
}

func BenchmarkShippedTree(b *testing.B) {
	repo := shipped(b)
	defer reportCPU(b)()
	for b.Loop() {
		difftest.Run(b, "HEAD", "--tree", repo).Expect(cli.OK, "+maxPods: 200")
	}
}

// BenchmarkInventoryShared has 100 templates that read only grains which many nodes have in common.
func BenchmarkInventoryShared(b *testing.B) {
	const files = difftest.MainSLS + `{% for i in range(100) %}
/f{{ i }}: {file.managed: [source: 'salt://t', template: jinja]}
s{{ i }}: {service.running: [watch: [/f{{ i }}]]}
{% endfor %}
-- states/t --
{{ grains.cloud }} {{ grains.rack }} {{ grains.roles }} {{ pillar.n if name == '/f0' }}
-- pillar/top.sls --
base: {'*': [p]}
`
	repo := difftest.Write(b, difftest.NewRepo(b), difftest.TwoRoles, files, "-- pillar/p.sls --\nn: 1\n")
	difftest.Commit(b, repo)
	benchmarkFleet(b, difftest.Write(b, repo, "-- pillar/p.sls --\nn: 2\n"), 5000)
}

// BenchmarkInventoryShipped shares nothing, as the shipped tree gives each node files of its own.
func BenchmarkInventoryShipped(b *testing.B) { benchmarkFleet(b, shipped(b), 250) }

func benchmarkFleet(b *testing.B, repo string, size int) {
	nodes := difftest.Inventory(b, size)
	defer reportCPU(b)()
	for b.Loop() {
		difftest.Run(b, "HEAD", "--tree", repo, "--inventory", nodes).Expect(cli.OK, fmt.Sprintf("on %d of %[1]d nodes", size))
	}
}
