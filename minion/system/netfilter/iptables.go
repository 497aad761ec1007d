package netfilter

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Saved returns what iptables-save prints, counters included.
func Saved(ctx context.Context, program string) (string, error) { return run(ctx, "", program+"-save") }

// parseListing reads the answer of --list-rules.
func parseListing(id ID, text string) *Table {
	t, chains := &Table{ID: id, Exists: true}, map[string]*Chain{}
	for line := range strings.Lines(text) {
		command, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		name, rest, _ := strings.Cut(rest, " ")
		switch c := chains[name]; {
		case c == nil && (command == "-P" || command == "-N"):
			chains[name] = &Chain{Name: name, Policy: rest}
			t.Chains = append(t.Chains, chains[name])
		case c != nil && command == "-A":
			c.Rules = append(c.Rules, Rule{rest, len(c.Rules) + 1})
		}
	}
	return t
}

func parseSaved(program, text string) (tables []*Table) {
	var name string
	var listing strings.Builder
	for line := range strings.Lines(text) {
		switch words := strings.Fields(line); {
		case len(words) == 0:
		case line[0] == '*':
			name = words[0][1:]
		case line[0] == ':' && len(words) > 1 && words[1] == "-":
			fmt.Fprintf(&listing, "-N %s\n", words[0][1:])
		case line[0] == ':' && len(words) > 1:
			fmt.Fprintf(&listing, "-P %s %s\n", words[0][1:], words[1])
		case words[0] == "COMMIT":
			tables = append(tables, parseListing(ID{Program: program, Name: name}, listing.String()))
			listing.Reset()
		case line[0] == '[': // the counters of iptables-save -c
			listing.WriteString(line[len(words[0]):])
		default:
			listing.WriteString(line)
		}
	}
	return tables
}

var builtIn = []string{"PREROUTING", "INPUT", "FORWARD", "OUTPUT", "POSTROUTING"}

func (t *Table) formatSaved() string {
	rank := func(c *Chain) int {
		if c.Policy == "" {
			return len(builtIn)
		}
		return slices.Index(builtIn, c.Name)
	}
	var chains, rules strings.Builder
	for _, c := range slices.SortedFunc(slices.Values(t.Chains), func(a, b *Chain) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Name, b.Name)) }) {
		fmt.Fprintf(&chains, ":%s %s [0:0]\n", c.Name, cmp.Or(c.Policy, "-"))
		for _, rule := range c.Rules {
			fmt.Fprintln(&rules, strings.TrimSpace("-A "+c.Name+" "+rule.Text))
		}
	}
	return "*" + t.Name + "\n" + chains.String() + rules.String() + "COMMIT\n"
}

// restoreScript is for iptables-restore --noflush. It makes chains with -N, since a line that declares one empties it.
func restoreScript(from, to *Table) string {
	var script strings.Builder
	before, after := from.chainsByName(), to.chainsByName()
	fmt.Fprintf(&script, "*%s\n", from.Name)
	for _, c := range to.Chains {
		if before[c.Name] == nil {
			fmt.Fprintf(&script, "-N %s\n", c.Name)
		}
	}
	for _, c := range from.Chains {
		c.writeDeletions(&script, after[c.Name])
	}
	for _, c := range to.Chains {
		followers := c.followers()
		for i, rule := range c.Rules {
			if followers[i] == 0 {
				fmt.Fprintf(&script, "-A %s %s\n", c.Name, rule.Text)
			} else if rule.Handle == 0 {
				fmt.Fprintf(&script, "-I %s %d %s\n", c.Name, i+1, rule.Text)
			}
		}
		if old := before[c.Name]; old != nil && old.Policy != c.Policy {
			fmt.Fprintf(&script, "-P %s %s\n", c.Name, c.Policy)
		}
	}
	for _, c := range from.Chains {
		if after[c.Name] == nil {
			fmt.Fprintf(&script, "-X %s\n", c.Name)
		}
	}
	return script.String() + "COMMIT\n"
}

// writeDeletions names a rule by its text, since another program may shift the numbers. Only one that has a copy
// which stays needs its number.
func (c *Chain) writeDeletions(script *strings.Builder, changed *Chain) {
	stays := map[string]bool{}
	if changed != nil {
		for _, rule := range changed.Rules {
			stays[rule.Text] = stays[rule.Text] || rule.Handle != 0
		}
	}
	gone := c.gone(changed)
	for _, i := range slices.Backward(gone) {
		if stays[c.Rules[i].Text] {
			fmt.Fprintf(script, "-D %s %d\n", c.Name, i+1)
		}
	}
	for _, i := range gone {
		if !stays[c.Rules[i].Text] {
			fmt.Fprintf(script, "-D %s %s\n", c.Name, c.Rules[i].Text)
		}
	}
}
