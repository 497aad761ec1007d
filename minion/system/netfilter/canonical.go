package netfilter

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"kmaster/internal/base/shellquote"
)

// This file learns how a program prints a rule, by loading it in a network namespace that is new and empty. That also
// checks the rule, and leaves the node's firewall alone.

func inNewNamespace(ctx context.Context, program, stdin, script string) (string, error) {
	text, err := run(ctx, stdin, "unshare", "--net", "sh", "-ec", script)
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		if strings.HasPrefix(refusal.Message, "unshare: ") {
			return "", fmt.Errorf("rules are checked in a network namespace of their own, which needs CAP_SYS_ADMIN: %s", refusal.Message)
		}
		refusal.Program = program
	}
	return text, err
}

// Canonical returns the rules that words would make in a chain of the table. iptables makes one for each address.
func (t *Table) Canonical(ctx context.Context, chain string, words []string) ([]string, error) {
	if slices.ContainsFunc(words, func(word string) bool { return strings.ContainsAny(word, "\x00\r\n") }) {
		return nil, errors.New("a rule must be on one line")
	}
	load := t.loadIPTables
	if t.Program == NFT {
		load = t.loadNFT
	}
	loaded, err := load(ctx, chain, words)
	if err != nil {
		return nil, err
	}
	var texts []string
	if c := loaded.Chain(chain); c != nil {
		for _, rule := range c.Rules {
			if !slices.Contains(texts, rule.Text) {
				texts = append(texts, rule.Text)
			}
		}
	}
	if len(texts) == 0 {
		return nil, fmt.Errorf("%s makes no rule of these arguments", t.Program)
	}
	return texts, nil
}

func (t *Table) loadIPTables(ctx context.Context, chain string, words []string) (*Table, error) {
	var script strings.Builder
	line := func(argv ...string) {
		for _, word := range argv {
			script.WriteString(shellquote.Quote(word) + " ")
		}
		script.WriteString("\n")
	}
	iptables := func(args ...string) { line(append([]string{t.Program, "--wait", "--table", t.Name}, args...)...) }
	words = slices.Clone(words)
	needed := []string{chain}
	for i := 1; i < len(words); i++ {
		var err error
		switch words[i-1] {
		case "-j", "--j", "--jump", "-g", "--goto":
			needed = append(needed, words[i])
		case "--match-set", "--add-set", "--del-set", "--map-set":
			line("ipset", "-exist", "create", words[i], "list:set") // which stands in for a set of any type and family
		case "-s", "--source", "--src", "-d", "--destination", "--dst":
			if words[i], err = t.resolve(ctx, words[i]); err != nil {
				return nil, err
			}
		}
	}
	for _, name := range slices.Compact(needed) {
		if c := t.Chain(name); c != nil && c.Policy == "" {
			iptables("--new-chain", name)
		}
	}
	iptables(append([]string{"--append", chain}, words...)...)
	iptables("--list-rules")
	text, err := inNewNamespace(ctx, t.Program, "", script.String())
	return parseListing(t.ID, text), err
}

// resolve replaces the host names in a list of addresses, since the namespace reaches no name server.
func (t *Table) resolve(ctx context.Context, list string) (string, error) {
	network := map[string]string{IPTables: "ip4", IP6Tables: "ip6"}[t.Program]
	var all []string
	for item := range strings.SplitSeq(list, ",") {
		name, mask, masked := strings.Cut(strings.TrimSpace(item), "/")
		if strings.Contains(name, ":") || strings.Trim(name, "0123456789.") == "" {
			all = append(all, item)
			continue
		}
		addresses, err := net.DefaultResolver.LookupIP(ctx, network, name)
		if err != nil {
			return "", err
		}
		slices.SortFunc(addresses, func(a, b net.IP) int { return slices.Compare(a.To16(), b.To16()) })
		for _, address := range addresses {
			text := address.String()
			if masked {
				text += "/" + mask
			}
			all = append(all, text)
		}
	}
	return strings.Join(all, ","), nil
}

// loadNFT declares the chains and objects that the rule or those objects mention, without hooks and rules.
func (t *Table) loadNFT(ctx context.Context, chain string, words []string) (*Table, error) {
	rule := strings.Join(words, " ")
	outline, mentions := &Table{ID: t.ID}, rule
	for _, object := range t.Objects {
		if head := strings.Fields(object); strings.HasSuffix(object, "}") {
			if name := head[max(slices.Index(head, "{")-1, 0)]; strings.Contains(rule, name) {
				outline.Objects, mentions = append(outline.Objects, object), mentions+object
			}
		}
	}
	for _, c := range t.Chains {
		if c.Name == chain || strings.Contains(mentions, c.Name) {
			outline.Chains = append(outline.Chains, &Chain{Name: c.Name})
		}
	}
	return t.listInNewNamespace(ctx, outline.formatNFT()+fmt.Sprintf("add rule %s %s %s %s\n", t.Family, t.Name, chain, rule))
}

// CanonicalChain returns the chain that nft would make in the table for a line such as "type filter hook input priority 0;".
func (t *Table) CanonicalChain(ctx context.Context, name, hook string) (*Chain, error) {
	outline := &Table{ID: t.ID, Chains: []*Chain{{Name: name, Header: []string{hook}, Policy: "accept"}}}
	loaded, err := t.listInNewNamespace(ctx, outline.formatNFT())
	if err != nil {
		return nil, err
	}
	if c := loaded.Chain(name); c != nil {
		return c, nil
	}
	return nil, errors.New("nft makes no chain of these arguments")
}

func (t *Table) listInNewNamespace(ctx context.Context, script string) (*Table, error) {
	text, err := inNewNamespace(ctx, NFT, script, "nft --file -; nft --stateless list ruleset")
	for _, loaded := range parseNFT(text) {
		if loaded.ID == t.ID {
			return loaded, err
		}
	}
	return &Table{ID: t.ID}, err
}
