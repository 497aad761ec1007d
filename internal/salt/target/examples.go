package target

import (
	"iter"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/value"
)

// maxCombinations bounds the search among nodes that are made from several matchers at once.
const maxCombinations = 5000

// Examples makes up nodes that every wanted expression selects and no unwanted one does. Each is base with a few
// changes, the fewest first. It may miss some, and never changes base.
func Examples(base Node, wanted, unwanted []*Expr) iter.Seq[Node] {
	return func(yield func(Node) bool) {
		offer := func(node Node) bool {
			return !agree(wanted, node, true) || !agree(unwanted, node, false) || yield(node)
		}
		if !offer(base) {
			return
		}
		choices := choicesOf(base, slices.Concat(wanted, unwanted))
		for _, c := range choices {
			for i := range c.samples {
				if !offer(withSamples(base, []choice{c}, i)) {
					return
				}
			}
		}
		left := maxCombinations
		for size := 2; size <= len(choices); size++ {
			for subset := range subsets(choices, size) {
				for i := range fillers {
					left--
					if left < 0 || !offer(withSamples(base, subset, i)) {
						return
					}
				}
			}
		}
	}
}

func agree(exprs []*Expr, node Node, selected bool) bool {
	return !slices.ContainsFunc(exprs, func(e *Expr) bool {
		ok, err := e.test(node)
		return err != nil || ok != selected
	})
}

// choice is a matcher with texts to try for it.
type choice struct {
	leaf
	samples    []string
	mismatches bool // the samples keep it from matching
}

// choicesOf puts first the choices that take something away from base.
func choicesOf(base Node, exprs []*Expr) []choice {
	var against, choices []choice
	for _, e := range exprs {
		for _, l := range e.leaves {
			samples := l.samples(fillers)
			if len(samples) == 0 {
				continue
			}
			choices = append(choices, choice{l, samples, false})
			if ok, err := l.test(base); ok && err == nil {
				against = append(against, choice{l, []string{l.mismatch()}, true})
			}
		}
	}
	return append(against, choices...)
}

func (l leaf) mismatch() string {
	if l.matcher == "ipcidr" {
		return "198.51.100.1"
	}
	key, _ := l.query()
	return key + "other"
}

// query splits the pattern of a grain or the pillar after the last key. Any other has no key.
func (l leaf) query() (key, pattern string) {
	// A key cannot hold a group of a regular expression, but such a group can hold the delimiter.
	head, _, _ := strings.Cut(l.pattern, "(")
	at := strings.LastIndex(head, l.delimiter)
	if at < 0 || !strings.HasPrefix(l.matcher, "grain") && !strings.HasPrefix(l.matcher, "pillar") {
		return "", l.pattern
	}
	return l.pattern[:at+len(l.delimiter)], l.pattern[at+len(l.delimiter):]
}

// subsets reuses the slice that it yields.
func subsets(all []choice, size int) iter.Seq[[]choice] {
	return func(yield func([]choice) bool) {
		var grow func(taken []choice, from int) bool
		grow = func(taken []choice, from int) bool {
			if len(taken) == size {
				return yield(taken)
			}
			for i := from; i+size-len(taken) <= len(all); i++ {
				if !grow(append(taken, all[i]), i+1) {
					return false
				}
			}
			return true
		}
		grow(make([]choice, 0, size), 0)
	}
}

// samples returns IDs, addresses or queries without wildcards, which are likely to match.
func (l leaf) samples(fillers []string) []string {
	switch l.matcher {
	case "nodegroup":
		return nil // its own matchers are leaves too
	case "list":
		return strings.FieldsFunc(l.pattern, func(r rune) bool { return r == ',' || r == ' ' })
	case "glob":
		return globSamples(l.pattern, fillers)
	case "pcre":
		return regexpSamples(l.pattern, fillers)
	case "ipcidr":
		network, err := netip.ParsePrefix(l.pattern)
		if err != nil {
			return []string{l.pattern}
		}
		return []string{network.Addr().Next().String(), network.Addr().String(), lastOf(network).String()}
	}
	key, pattern := l.query()
	if key == "" {
		return nil
	}
	texts := []string{pattern}
	if strings.HasSuffix(l.matcher, "_pcre") {
		texts = regexpSamples(pattern, fillers)
	} else if !strings.HasSuffix(l.matcher, "_exact") {
		texts = globSamples(pattern, fillers)
	}
	var queries []string
	for _, text := range texts {
		queries = append(queries, key+text)
	}
	return queries
}

func lastOf(network netip.Prefix) netip.Addr {
	address := network.Addr().AsSlice()
	for bit := network.Bits(); bit < 8*len(address); bit++ {
		address[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(address)
	return last
}

// withSamples gives base a sample of each choice.
func withSamples(base Node, choices []choice, variant int) Node {
	node := Node{ID: base.ID, Grains: base.Grains.Copy(), Pillar: base.Pillar.Copy()}
	var ofID []leaf
	for _, c := range choices {
		sample := c.samples[variant%len(c.samples)]
		switch c.matcher {
		case "glob", "pcre", "list":
			if !c.mismatches {
				ofID = append(ofID, c.leaf)
			}
			if len(ofID) > 1 {
				sample = commonID(node.ID, sample, ofID)
			}
			node.ID = sample
		case "ipcidr":
			if strings.Contains(sample, ":") {
				node.Grains.Set("ipv6", value.NewList("::1", sample))
			} else {
				node.Grains.Set("ipv4", value.NewList("127.0.0.1", sample))
			}
		case "grain", "grain_pcre":
			put(node.Grains, strings.Split(sample, c.delimiter), c.mismatches)
		default:
			put(node.Pillar, strings.Split(sample, c.delimiter), c.mismatches)
		}
	}
	if id := node.Grains.Get("id"); !value.Equal(id, base.Grains.Get("id")) {
		node.ID = value.Str(id)
	}
	return node
}

// commonID looks for an ID that all the leaves match, given one for the last of them and one for the others.
func commonID(id, sample string, leaves []leaf) string {
	last := leaves[len(leaves)-1]
	ids := slices.Concat([]string{id, sample}, last.samples([]string{id}), leaves[0].samples([]string{sample}), []string{id + sample, sample + id})
	for _, candidate := range ids {
		if !slices.ContainsFunc(leaves, func(l leaf) bool {
			ok, err := l.test(Node{ID: candidate})
			return err != nil || !ok
		}) {
			return candidate
		}
	}
	return id
}

// put stores the last part of a query under the others, in the type that is there already. A list keeps its other items,
// unless alone is set. It copies what it descends into.
func put(data *value.Dict, parts []string, alone bool) {
	key, text := parts[0], parts[1]
	if len(parts) > 2 {
		below, _ := data.Get(key).(*value.Dict)
		below = below.Copy()
		put(below, parts[1:], alone)
		data.Set(key, below)
		return
	}
	items, isList := value.AsSequence(data.Get(key))
	_, isText := data.Get(key).(string)
	number, err := strconv.Atoi(text)
	switch {
	case isList && alone:
		data.Set(key, value.NewList(text))
	case isList || key == "roles":
		data.Set(key, value.NewList(append(slices.Clone(items), text)...))
	case !isText && err == nil && strconv.Itoa(number) == text:
		data.Set(key, number)
	case strings.EqualFold(text, "true") || strings.EqualFold(text, "false"):
		data.Set(key, strings.EqualFold(text, "true"))
	default:
		data.Set(key, text)
	}
}

// ExcludesByID reports whether it is plain from two globs alone that no node matches both.
func (e *Expr) ExcludesByID(other *Expr) bool {
	isGlob := func(e *Expr) bool {
		return len(e.leaves) == 1 && e.leaves[0].matcher == "glob" && e.leaves[0].pattern == e.text
	}
	if !isGlob(e) || !isGlob(other) {
		return false
	}
	a, b := e.text, other.text
	switch {
	case !fnmatch.IsPattern(a):
		return !fnmatch.Match(b, a)
	case !fnmatch.IsPattern(b):
		return !fnmatch.Match(a, b)
	}
	a, b = a[:strings.IndexAny(a, "*?[")], b[:strings.IndexAny(b, "*?[")]
	return !strings.HasPrefix(a, b) && !strings.HasPrefix(b, a)
}

// Key is the expression's text with its matchers, so it tells `match: grain` from `match: pillar`.
func (e *Expr) Key() string {
	parts := strings.Fields(e.text)
	for _, l := range e.leaves {
		parts = append(parts, l.matcher+l.delimiter)
	}
	return strings.Join(parts, " ")
}

// Names returns the IDs that the expression spells out, through nodegroups too.
func (e *Expr) Names() []string {
	var names []string
	for _, l := range e.leaves {
		if l.matcher == "list" || l.matcher == "glob" && !strings.ContainsAny(l.pattern, "*?[") {
			names = append(names, l.samples(fillers)...)
		}
	}
	return names
}
