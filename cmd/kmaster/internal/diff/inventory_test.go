package diff

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"kmaster"
	"kmaster/cmd/kmaster/internal/offline"
	"kmaster/internal/api/inventory"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/internal/ui/cli"
	"kmaster/minion/converge"
	"kmaster/minion/preview"
	"kmaster/test/must"
)

// fleet writes an inventory of nodes n0, n1 and so on, each with its own names, address and recorded answer.
func fleet(t testing.TB, size int) string {
	var nodes []inventory.Node
	for i := range size {
		id, address := fmt.Sprint("n", i), fmt.Sprintf("10.0.%d.%d", i/250, i%250+1)
		own := value.NewDict("host", id, "fqdn", id+".example.net", "server_id", i, "ipv4", value.NewList(address), "rack", i%2,
			nodefacts.Grain, nodefacts.GrainOf(i, []string{address}))
		grains, err := offline.Profile{Grains: own}.AllGrains()
		must.Succeed(t, err)
		encoded, err := codec.JSON(grains, codec.JSONOptions{})
		must.Succeed(t, err)
		nodes = append(nodes, inventory.Node{
			ID: id, Roles: []string{[]string{"master", "node"}[min(i/3, 1)]}, Provider: []string{"gce", "aws", "vagrant", "azure"}[i/3%4],
			Grains: json.RawMessage(encoded), Calls: fmt.Appendf(nil, `[{"fun": "network.get_hostname", "return": %q}]`, id),
		})
	}
	var text strings.Builder
	must.Succeed(t, inventory.Write(&text, nodes))
	path := filepath.Join(t.TempDir(), "fleet.json")
	must.Succeed(t, os.WriteFile(path, []byte(text.String()), 0o600))
	return path
}

// Each expression differs between the nodes by another route, so a result that was wrongly shared would merge them.
func TestNodesShareAResultOnlyIfItIsTheirs(t *testing.T) {
	nodes := fleet(t, 3)
	for expression, distinct := range map[string]int{
		"grains.os": 1, "grains.rack": 2, "grains.id": 3, "grains['ipv4'][0]": 3, "grains.get('host')": 3, "grains": 3,
		"grains|json": 3, "grains|yaml": 3, "grains.items()|list": 3, "grains.values()|list": 3, "grains.copy().fqdn": 3,
		"grains|dictsort": 3, "dict(grains).host": 3, "grains.pop('host')": 3, "grains.setdefault('host', 1)": 3,
		"'%(host)s' % grains": 3, "'{host}'.format(**grains)": 3, "grains|traverse('ipv4:0')": 3,
		"grains.host if grains.rack else grains.os": 2, "opts.id": 3, "opts.grains.host": 3, "opts": 3,
		"salt['grains.get']('ipv4:0')": 3, "salt['grains.items']().host": 3, "salt['grains.item']('host')": 3,
		"salt['config.get']('id')": 3, "salt['config.get']('fqdn')": 3, "salt['grains.filter_by']({'n1': 1, 'default': 2}, 'host')": 2,
		"salt['match.glob']('n1')": 2, "salt['match.ipcidr']('10.0.0.3')": 2, "salt['slsutil.merge']({}, grains).host": 3,
		"salt['network.get_hostname']()": 3, "pillar.rack": 2,
		"salt['mine.get']('*', 'grains.items')|list": 1, "salt['mine.get']('*', 'grains.items', exclude_minion=true)|list": 3,
		"salt['mine.get']('*', 'test.ping')|list": 2,
	} {
		t.Run(expression, func(t *testing.T) {
			t.Parallel()
			base := chain + "-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\nrack: 0\n"
			if strings.Contains(expression, "mine.get") {
				base += "mine_functions: {grains.items: [], test.ping: {allow_tgt: n1}}\n"
			}
			edits := "-- states/c --\n{{ " + expression + " }}\n"
			if expression == "pillar.rack" {
				edits += "-- pillar/p.sls --\nrack: {{ grains.rack }}\n"
			}
			r := diffTrees(t, base, edits, "--inventory", nodes, "-o", "json").expect(cli.OK)
			if got := len(r.report().Changes); got != distinct {
				t.Errorf("%d distinct changes, want %d:\n%s", got, distinct, r.outline())
			}
		})
	}
}

func TestNodesThatAgreeAreStagedOnce(t *testing.T) {
	var stagings atomic.Int64
	cmd := Command(func(ctx context.Context, renderer *render.Renderer, chunks []*sls.Chunk) preview.Node {
		stagings.Add(1)
		return converge.Stage(ctx, renderer, chunks)
	})
	base, head := write(t, t.TempDir(), twoRoles, chain), write(t, t.TempDir(), twoRoles, chain, "-- states/c --\n{{ grains.rack }}\n")
	cmd.SetArgs([]string{base, head, "--inventory", fleet(t, 200)})
	cmd.SetOut(io.Discard)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // or two workers may both be first
	must.Succeed(t, cmd.ExecuteContext(t.Context()))
	if got := stagings.Load(); got != 4 {
		t.Errorf("%d stagings, want one for each rack on each side", got)
	}
}

func TestBadInventories(t *testing.T) {
	for text, want := range map[string]string{
		`{"version": 2, "nodes": {}}`:                         "version 2",
		`[{"id": "a"}]`:                                       "nodes export",
		"{\n\"version\": 1,\n]":                               "fleet.json:3",
		`{"version": 1, "nodes": [{"id": "a", "role": []}]}`:  `unknown field "role"`,
		`{"version": 1, "nodes": [{"id": "a"}`:                "ends too soon",
		`{"version": 1, "nodes": [{"id": "a"}]} {}`:           "more text follows",
		`{"version": 1, "nodes": []}`:                         "no nodes",
		`{"version": 1, "nodes": [{"id": "a"}, {"id": "a"}]}`: "an id of its own",
		`{"version": 1, "nodes": [{"id": "a", "grains": 1}]}`: "node a: grains must be an object",
	} {
		dir := write(t, t.TempDir(), "-- fleet.json --\n\ufeff"+text)
		diffTrees(t, chain, edit, "--inventory", dir+"/fleet.json").expect(cli.Failed, want)
	}
}

// shipped returns a repository of the shipped tree, with one pillar value edited since its commit.
func shipped(b *testing.B) string {
	repo := newRepo(b)
	must.Succeed(b, os.CopyFS(repo, kmaster.Tree))
	commit(b, repo)
	site, err := os.ReadFile(repo + "/pillar/site.sls")
	must.Succeed(b, err)
	return write(b, repo, "-- pillar/site.sls --\n", string(site), "kubelet: {config: {maxPods: 200}}\n")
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
		diff(b, "HEAD", "--tree", repo).expect(cli.OK, "+maxPods: 200")
	}
}

// BenchmarkInventoryShared has 100 templates that read only grains which many nodes have in common.
func BenchmarkInventoryShared(b *testing.B) {
	const files = mainSLS + `{% for i in range(100) %}
/f{{ i }}: {file.managed: [source: 'salt://t', template: jinja]}
s{{ i }}: {service.running: [watch: [/f{{ i }}]]}
{% endfor %}
-- states/t --
{{ grains.cloud }} {{ grains.rack }} {{ grains.roles }} {{ pillar.n if name == '/f0' }}
-- pillar/top.sls --
base: {'*': [p]}
`
	repo := write(b, newRepo(b), twoRoles, files, "-- pillar/p.sls --\nn: 1\n")
	commit(b, repo)
	benchmarkFleet(b, write(b, repo, "-- pillar/p.sls --\nn: 2\n"), 5000)
}

// BenchmarkInventoryShipped shares nothing, as the shipped tree gives each node files of its own.
func BenchmarkInventoryShipped(b *testing.B) { benchmarkFleet(b, shipped(b), 250) }

func benchmarkFleet(b *testing.B, repo string, size int) {
	nodes := fleet(b, size)
	defer reportCPU(b)()
	for b.Loop() {
		diff(b, "HEAD", "--tree", repo, "--inventory", nodes).expect(cli.OK, fmt.Sprintf("on %d of %[1]d nodes", size))
	}
}
