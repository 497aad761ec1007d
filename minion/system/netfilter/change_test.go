package netfilter

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func filter(listing string) *Table {
	return parseListing(ID{Program: IPTables, Name: "filter"}, strings.ReplaceAll(listing, "; ", "\n"))
}

// reread gives a table the handles that the kernel would.
func reread(t *Table) *Table { return Parse(IPTables, Format([]*Table{t}))[0] }

func changeAtRandom(random *rand.Rand, t *Table) {
	name := []string{"INPUT", "a", "b"}[random.IntN(3)]
	c, rule := t.Chain(name), fmt.Sprintf("-s %d", random.IntN(6))
	switch kind := random.IntN(8); {
	case c == nil:
		t.Chains = append(t.Chains, &Chain{Name: name})
	case kind == 0 && c.Policy == "":
		t.RemoveChain(name)
	case kind == 0:
		c.Policy = []string{"ACCEPT", "DROP"}[random.IntN(2)]
	case kind == 1:
		c.Rules = nil
	case kind < 4 && len(c.Rules) > 0:
		at := random.IntN(len(c.Rules))
		c.Rules = slices.Delete(c.Rules, at, at+1)
	case !slices.ContainsFunc(c.Rules, func(r Rule) bool { return r.Text == rule }):
		c.Rules = slices.Insert(c.Rules, random.IntN(len(c.Rules)+1), Rule{Text: rule})
	}
}

func TestRevertingRestoresTheTableAndKeepsWhatOthersAdded(t *testing.T) {
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		table := filter("-P INPUT ACCEPT; -N a; -A INPUT -s 0; -A INPUT -s 1; -A INPUT -s 0; -A INPUT -s 2; -A a -s 3; -A a -s 4")
		want := Format([]*Table{table})
		var changes []Change
		for range 1 + random.IntN(8) {
			next := table.Clone()
			changeAtRandom(random, next)
			changes, table = append(changes, Between(table, next)), reread(next)
		}
		unmade := table.Clone() // the run is killed between the record and the transaction
		changeAtRandom(random, unmade)
		changes = append(changes, Between(table, unmade))
		input := table.Chain("INPUT")
		input.Rules = slices.Insert(input.Rules, random.IntN(len(input.Rules)+1), Rule{Text: "-j OTHER"})
		table = reread(table)
		table.revert(changes)
		got := Format([]*Table{table})
		if !strings.Contains(got, "-j OTHER") || strings.Replace(got, "-A INPUT -j OTHER\n", "", 1) != want {
			t.Fatalf("seed %d: got\n%s", seed, got)
		}
	}
}

func TestANewChainThatOthersUseStays(t *testing.T) {
	change := Between(filter("-P INPUT ACCEPT"), filter("-P INPUT DROP; -N a; -N b; -N c; -A a -j DROP"))
	table := filter(`-P INPUT DROP; -N a; -N b; -N c; -A a -j DROP; -A a -j LOG; -A INPUT -m comment --comment "no -j c here" -j b`)
	if kept := table.revert([]Change{change}); !slices.Equal(kept, []string{"the chain a", "the chain b"}) {
		t.Errorf("kept %q", kept)
	}
	const want = "*filter\n-D a -j DROP\n-P INPUT ACCEPT\n-X c\nCOMMIT\n"
	if got := restoreScript(filter(`-P INPUT DROP; -N a; -N b; -N c; -A a -j DROP; -A a -j LOG; -A INPUT -m comment --comment "no -j c here" -j b`), table); got != want {
		t.Errorf("got\n%s", got)
	}
}
