package compare_test

import (
	"runtime"
	"strings"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/internal/ui/cli"
)

// Each expression differs between the nodes by another route, so a result that was wrongly shared would merge them.
func TestNodesShareAResultOnlyIfItIsTheirs(t *testing.T) {
	nodes := difftest.Inventory(t, 3)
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
			base := difftest.Chain + "-- pillar/top.sls --\nbase: {'*': [p]}\n-- pillar/p.sls --\nrack: 0\n"
			if strings.Contains(expression, "mine.get") {
				base += "mine_functions: {grains.items: [], test.ping: {allow_tgt: n1}}\n"
			}
			edits := "-- states/c --\n{{ " + expression + " }}\n"
			if expression == "pillar.rack" {
				edits += "-- pillar/p.sls --\nrack: {{ grains.rack }}\n"
			}
			r := difftest.Trees(t, base, edits, "--inventory", nodes, "-o", "json").Expect(cli.OK)
			if got := len(r.Report().Changes); got != distinct {
				t.Errorf("%d distinct changes, want %d:\n%s", got, distinct, r.Outline())
			}
		})
	}
}

func TestNodesThatAgreeAreComparedOnce(t *testing.T) {
	base := difftest.Write(t, t.TempDir(), difftest.TwoRoles, difftest.Chain)
	head := difftest.Write(t, t.TempDir(), difftest.TwoRoles, difftest.Chain, "-- states/c --\n{{ grains.rack }}\n")
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // or two workers may both be first
	if got := difftest.CountComparisons(t, base, head, "states/main.sls", "--inventory", difftest.Inventory(t, 200)); got != 2 {
		t.Errorf("%d comparisons, want one for each rack", got)
	}
}
