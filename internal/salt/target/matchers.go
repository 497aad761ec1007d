package target

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/python/re"
	"kmaster/internal/salt/value"
)

var matcherNames = []string{
	"compound", "glob", "pcre", "list", "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact", "ipcidr", "nodegroup",
}

func (p *parser) newTest(name, pattern, delimiter string) (test, error) {
	if pattern == "" {
		return nil, errors.New("a pattern is missing")
	}
	size := len(pattern)
	if strings.HasSuffix(name, "pcre") {
		size *= re.PatternCost
	}
	switch name {
	case "list":
		size += idCost * strings.Count(pattern, ",")
	case "grain", "grain_pcre", "pillar", "pillar_pcre", "pillar_exact":
		size *= min(strings.Count(pattern, delimiter), maxQueryParts)
	}
	p.meter.Spend(termCost + size)
	switch name {
	case "glob":
		if !fnmatch.IsPattern(pattern) {
			p.noteID(pattern)
		}
		if strings.Trim(pattern, "*") == "" {
			return everyNode, nil
		}
		return readingFact(FactID, func(node Node) (bool, error) { return fnmatch.MatchWhile(node.Meter.Check, pattern, node.ID), nil }), nil
	case "pcre":
		if body := strings.TrimSuffix(strings.TrimPrefix(pattern, "^"), "$"); body == ".*" || body == ".+" {
			return everyNode, nil
		}
		matches, err := regexpTest(pattern, 0)
		return readingFact(FactID, func(node Node) (bool, error) { return matches(node.Meter, node.ID) }), err
	case "list":
		ids := map[string]bool{}
		for id := range strings.SplitSeq(pattern, ",") {
			ids[strings.TrimSpace(id)] = true
			p.noteID(strings.TrimSpace(id))
		}
		return readingFact(FactID, func(node Node) (bool, error) { return ids[node.ID], nil }), nil
	case "grain", "grain_pcre":
		grain, _, _ := strings.Cut(pattern, delimiter)
		p.grains = append(p.grains, grain)
		if strings.HasPrefix(pattern, FactNumber+":") {
			grain = FactNumber
		}
		q, err := newQuery(name, pattern, delimiter)
		return readingFact(grain, func(node Node) (bool, error) { return q.match(node.Meter, node.Grains) }), err
	case "pillar", "pillar_pcre", "pillar_exact":
		p.needsPillar = true
		q, err := newQuery(name, pattern, delimiter)
		return readingFact(FactPillar, func(node Node) (bool, error) { return q.match(node.Meter, node.Pillar) }), err
	case "ipcidr":
		return p.addressTest(pattern)
	case "nodegroup":
		return p.nodegroup(pattern)
	}
	return nil, diag.Errorf(diag.Other, "", "there is no matcher %q%s", name, suggest.DidYouMean(name, matcherNames))
}

func everyNode(Node) (bool, error) { return true, nil }

func regexpTest(pattern string, flags re.Flags) (textMatcher, error) {
	re, err := re.Compile(pattern, flags)
	return func(meter *budget.Meter, text string) (bool, error) {
		meter.Check()
		match, err := re.Match(text)
		return match != nil, err
	}, err
}

func (p *parser) addressTest(pattern string) (test, error) {
	network, err := netip.ParsePrefix(pattern)
	if addr, notAddr := netip.ParseAddr(pattern); notAddr == nil {
		network, err = addr.Prefix(addr.BitLen())
	}
	if err != nil {
		return nil, fmt.Errorf("%.100q is not an address or a network such as 10.0.0.0/8", pattern)
	}
	if network != network.Masked() {
		return nil, diag.Errorf(diag.Other, "", "%s has host bits set%s", network, diag.Hint("did you mean "+network.Masked().String()+"?"))
	}
	grain := "ipv6"
	if network.Addr().Is4() {
		grain = "ipv4"
	}
	p.grains = append(p.grains, grain)
	return readingFact(grain, func(node Node) (bool, error) {
		addresses, _ := value.AsSequence(node.Grains.Get(grain))
		for _, address := range addresses {
			if addr, err := netip.ParseAddr(value.Str(address)); err == nil && network.Contains(addr) {
				return true, nil
			}
		}
		return false, nil
	}), nil
}
