// Package netfilter reads and changes the kernel's firewall through iptables and nft, one table at a time.
//
// A rule is the text that its program prints for it. A change goes in as one transaction, which names only the rules
// and chains that differ, so what other programs keep in the same table stays.
package netfilter

import (
	"context"
	"slices"
	"strings"
)

// The programs.
const (
	IPTables  = "iptables"
	IP6Tables = "ip6tables"
	NFT       = "nft"
)

// ID names a table.
type ID struct {
	Program string `json:"program"`
	Family  string `json:"family,omitempty"` // only nft has one
	Name    string `json:"name"`
}

func (id ID) String() string {
	return strings.Join(strings.Fields(id.Program+" "+id.Family+" "+id.Name), " ")
}

// Table is a table as it is, or is to be. Those of iptables always exist.
type Table struct {
	ID
	Exists  bool
	Objects []string // what nft lists beside the chains, such as flags and sets
	Chains  []*Chain
}

// Chain is a list of rules.
type Chain struct {
	Name   string
	Header []string // nft's lines for its comment and its hook
	Policy string   // empty unless a hook leads to it
	Rules  []Rule
}

// Rule is one rule, without the name of its chain.
type Rule struct {
	Text   string
	Handle int // nft's handle, or iptables' rule number; 0 for a rule that the kernel does not have
}

// Read returns a table as the kernel has it.
func Read(ctx context.Context, id ID) (*Table, error) {
	if id.Program == NFT {
		return readNFT(ctx, id)
	}
	listing, err := run(ctx, "", id.Program, "--wait", "--table", id.Name, "--list-rules")
	return parseListing(id, listing), err
}

// ReadAll returns every table of a program.
func ReadAll(ctx context.Context, program string) ([]*Table, error) {
	argv := []string{program + "-save"}
	if program == NFT {
		argv = []string{NFT, "--stateless", "list", "ruleset"}
	}
	text, err := run(ctx, "", argv...)
	return Parse(program, text), err
}

// Parse reads what iptables-save or nft list prints, and passes over anything else.
func Parse(program, text string) []*Table {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	if program == NFT {
		return parseNFT(text)
	}
	return parseSaved(program, text)
}

// Format returns the text that loads the tables. It has no time and no counters, so equal rules give equal text.
func Format(tables []*Table) string {
	var text strings.Builder
	for _, t := range slices.SortedFunc(slices.Values(tables), func(a, b *Table) int { return strings.Compare(a.String(), b.String()) }) {
		switch {
		case !t.Exists:
		case t.Program == NFT:
			text.WriteString(t.formatNFT())
		default:
			text.WriteString(t.formatSaved())
		}
	}
	return text.String()
}

// Apply turns a table that Read has returned into a changed Clone of it.
func Apply(ctx context.Context, from, to *Table) (err error) {
	if from.Program == NFT {
		_, err = run(ctx, nftScript(from, to), NFT, "--file", "-")
	} else {
		_, err = run(ctx, restoreScript(from, to), from.Program+"-restore", "--wait", "--noflush")
	}
	return err
}

// Clone returns a copy that may be changed.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Chains = make([]*Chain, len(t.Chains))
	for i, c := range t.Chains {
		clone.Chains[i] = &Chain{c.Name, c.Header, c.Policy, slices.Clone(c.Rules)}
	}
	return &clone
}

// Chain returns the chain of that name, or nil.
func (t *Table) Chain(name string) *Chain {
	if at := slices.IndexFunc(t.Chains, func(c *Chain) bool { return c.Name == name }); at >= 0 {
		return t.Chains[at]
	}
	return nil
}

// RemoveChain takes a chain out, with its rules.
func (t *Table) RemoveChain(name string) {
	t.Chains = slices.DeleteFunc(t.Chains, func(c *Chain) bool { return c.Name == name })
}

// Caller returns a chain that has a rule which jumps to the named one, or nil.
func (t *Table) Caller(name string) *Chain {
	for _, c := range t.Chains {
		for _, rule := range c.Rules {
			if strings.Contains(rule.Text, name) && slices.Contains(targets(rule.Text), name) {
				return c
			}
		}
	}
	return nil
}

// targets returns the words after a rule's jumps, apart from those in quotes.
func targets(rule string) (names []string) {
	for i, part := range strings.Split(strings.ReplaceAll(rule, `\"`, ""), `"`) {
		words := strings.Fields(part)
		for at := 1; at < len(words) && i%2 == 0; at++ {
			if slices.Contains([]string{"-j", "-g", "jump", "goto"}, words[at-1]) {
				names = append(names, strings.TrimSuffix(words[at], ","))
			}
		}
	}
	return names
}

func (t *Table) chainsByName() map[string]*Chain {
	index := make(map[string]*Chain, len(t.Chains))
	for _, c := range t.Chains {
		index[c.Name] = c
	}
	return index
}

// gone returns the rules of a chain that its changed form lacks, by their index. That form is nil if it is deleted.
func (c *Chain) gone(changed *Chain) (indexes []int) {
	kept := map[Rule]int{}
	if changed != nil {
		for _, rule := range changed.Rules {
			kept[rule]++
		}
	}
	for i, rule := range c.Rules {
		if kept[rule]--; kept[rule] < 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// followers returns, for each rule, the handle of the first from there on that the kernel has; or 0.
func (c *Chain) followers() []int {
	handles, next := make([]int, len(c.Rules)), 0
	for i, rule := range slices.Backward(c.Rules) {
		if rule.Handle != 0 {
			next = rule.Handle
		}
		handles[i] = next
	}
	return handles
}
