package netfilter

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ListNFT returns what nft list prints for the arguments, in numbers and with counters.
func ListNFT(ctx context.Context, asJSON bool, what ...string) (string, error) {
	argv := []string{NFT, "--numeric"}
	if asJSON {
		argv = append(argv, "--json")
	}
	return run(ctx, "", slices.Concat(argv, []string{"list"}, what)...)
}

func readNFT(ctx context.Context, id ID) (*Table, error) {
	text, err := run(ctx, "", NFT, "--handle", "--stateless", "list", "table", id.Family, id.Name)
	if _, refused := errors.AsType[*Refusal](err); refused && errors.Is(err, fs.ErrNotExist) {
		return &Table{ID: id}, nil
	} else if err != nil {
		return nil, err
	}
	tables := parseNFT(text)
	if len(tables) != 1 {
		return nil, fmt.Errorf("nft's listing of the table %s %s is not understood", id.Family, id.Name)
	}
	return tables[0], nil
}

var (
	handleMark = regexp.MustCompile(` # handle (\d+)$`)
	hookLine   = regexp.MustCompile(`^(type \w+ hook .*;) policy (\w+);$`)
)

// parseNFT goes by indentation: one tab for what is in a table, two for what is in a chain, and more for the further
// lines of a rule.
func parseNFT(text string) (tables []*Table) {
	var t *Table
	var c *Chain
	for line := range strings.SplitSeq(text, "\n") {
		handle := 0
		if mark := handleMark.FindStringSubmatch(line); mark != nil {
			handle, _ = strconv.Atoi(mark[1]) // digits
			line = strings.TrimSuffix(line, mark[0])
		}
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case strings.HasPrefix(line, "table ") && len(words) > 3:
			t, c = &Table{ID: ID{NFT, words[1], words[2]}, Exists: true}, nil
			tables = append(tables, t)
		case t == nil || line[0] != '\t':
		case strings.HasPrefix(line, "\tchain ") && len(words) > 2:
			c = &Chain{Name: words[1]}
			t.Chains = append(t.Chains, c)
		case c != nil && line == "\t}":
			c = nil
		case c != nil:
			c.addLine(line, handle)
		case len(t.Objects) > 0 && (strings.HasPrefix(line, "\t\t") || line == "\t}"):
			t.Objects[len(t.Objects)-1] += "\n" + line
		default:
			t.Objects = append(t.Objects, line[1:])
		}
	}
	return tables
}

func (c *Chain) addLine(line string, handle int) {
	text := strings.TrimPrefix(line, "\t\t")
	hook := hookLine.FindStringSubmatch(text)
	switch {
	case len(c.Rules) > 0 && strings.ContainsAny(text[:1], "\t }"):
		last := &c.Rules[len(c.Rules)-1]
		last.Text, last.Handle = last.Text+"\n"+line, handle
	case hook != nil:
		c.Header, c.Policy = append(c.Header, hook[1]), hook[2]
	case len(c.Rules) == 0 && handle == 0 && strings.HasPrefix(text, `comment "`):
		c.Header = append(c.Header, text)
	default:
		c.Rules = append(c.Rules, Rule{text, handle})
	}
}

// Hook returns the line that gives a chain's type, hook and priority, or "".
func (c *Chain) Hook() string {
	if at := slices.IndexFunc(c.Header, func(line string) bool { return strings.HasPrefix(line, "type ") }); at >= 0 {
		return c.Header[at]
	}
	return ""
}

func (t *Table) formatNFT() string {
	var text strings.Builder
	fmt.Fprintf(&text, "table %s %s {\n", t.Family, t.Name)
	for _, object := range t.Objects {
		fmt.Fprintf(&text, "\t%s\n", object)
	}
	for _, c := range t.Chains {
		fmt.Fprintf(&text, "\tchain %s {\n", c.Name)
		for _, line := range c.Header {
			if line == c.Hook() {
				line += " policy " + c.Policy + ";"
			}
			fmt.Fprintf(&text, "\t\t%s\n", line)
		}
		for _, rule := range c.Rules {
			fmt.Fprintf(&text, "\t\t%s\n", rule.Text)
		}
		text.WriteString("\t}\n")
	}
	return text.String() + "}\n"
}

func nftScript(from, to *Table) string {
	table := from.Family + " " + from.Name
	if !to.Exists {
		return "delete table " + table + "\n"
	}
	before, after := from.chainsByName(), to.chainsByName()
	added := &Table{ID: to.ID, Objects: to.Objects[len(from.Objects):]}
	var script strings.Builder
	for _, c := range to.Chains {
		if old := before[c.Name]; old != nil && old.Hook() != c.Hook() { // a hook cannot be changed in place
			fmt.Fprintf(&script, "flush chain %s %s\ndelete chain %[1]s %[2]s\n", table, c.Name)
			delete(before, c.Name)
		}
		if before[c.Name] == nil {
			added.Chains = append(added.Chains, &Chain{Name: c.Name, Header: c.Header, Policy: c.Policy})
		}
	}
	if !from.Exists || len(added.Objects)+len(added.Chains) > 0 {
		// A table that is declared again without its flags loses them.
		if at := slices.IndexFunc(from.Objects, func(object string) bool { return strings.HasPrefix(object, "flags ") }); at >= 0 {
			added.Objects = append([]string{from.Objects[at]}, added.Objects...)
		}
		script.WriteString(added.formatNFT())
	}
	for _, c := range from.Chains {
		if before[c.Name] == nil {
			continue
		}
		for _, i := range c.gone(after[c.Name]) {
			fmt.Fprintf(&script, "delete rule %s %s handle %d\n", table, c.Name, c.Rules[i].Handle)
		}
	}
	for _, c := range to.Chains {
		followers := c.followers()
		for i, rule := range c.Rules {
			if followers[i] == 0 {
				fmt.Fprintf(&script, "add rule %s %s %s\n", table, c.Name, rule.Text)
			} else if rule.Handle == 0 {
				fmt.Fprintf(&script, "insert rule %s %s position %d %s\n", table, c.Name, followers[i], rule.Text)
			}
		}
		if old := before[c.Name]; old != nil && old.Policy != c.Policy {
			fmt.Fprintf(&script, "add chain %s %s { policy %s; }\n", table, c.Name, c.Policy)
		}
	}
	for _, c := range from.Chains {
		if after[c.Name] == nil {
			fmt.Fprintf(&script, "delete chain %s %s\n", table, c.Name)
		}
	}
	return script.String()
}
