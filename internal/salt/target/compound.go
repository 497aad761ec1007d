package target

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// The bytes that a parsed expression takes for each term, for each ID of a list, and for each byte of its text.
const termCost, idCost, wordCost = 256, 80, 8

// maxTerms bounds an expression with its nodegroups expanded.
const maxTerms = 10_000

var prefixed = regexp.MustCompile(`^([A-Za-z])([^\pL\pN]?)@(.*)$`)

var matcherOfPrefix = map[string]string{
	"G": "grain", "P": "grain_pcre", "I": "pillar", "J": "pillar_pcre",
	"E": "pcre", "L": "list", "S": "ipcidr", "N": "nodegroup",
}

type parser struct {
	meter        *budget.Meter
	groups       Groups
	words        []string
	expanding    []string
	depth, terms int
	needsPillar  bool
	grains, ids  []string
	leaves       []leaf
}

func (p *parser) compound(words []string) (test, error) {
	if len(words) == 0 {
		return nil, errors.New("it is empty; '*' selects every node")
	}
	outer := p.words
	defer func() { p.words = outer }()
	p.words = words
	t, err := p.or()
	if err == nil && len(p.words) > 0 {
		err = p.unexpected()
	}
	return t, err
}

func (p *parser) next(word string) bool { return len(p.words) > 0 && p.words[0] == word }

func (p *parser) take(word string) bool {
	found := p.next(word)
	if found {
		p.words = p.words[1:]
	}
	return found
}

// unexpected explains why the next word cannot follow a complete term.
func (p *parser) unexpected() error {
	if len(p.words) == 0 {
		return errors.New("a ( is not closed")
	}
	switch word := p.words[0]; strings.ToLower(word) {
	case ")":
		return errors.New("a ) has no matching (")
	case "and", "or", "not":
		return fmt.Errorf("write %s in lower case", word)
	default:
		return fmt.Errorf("`and` or `or` is missing before %.100q; a value cannot hold a space, so write ? in its place", word)
	}
}

func (p *parser) or() (test, error) {
	return chain(p.and, true, func() bool { return p.take("or") })
}

func (p *parser) and() (test, error) {
	return chain(p.term, false, func() bool { return p.take("and") || p.next("not") })
}

// chain parses operands while more says so. The first whose result is decisive settles the whole.
func chain(operand func() (test, error), decisive bool, more func() bool) (test, error) {
	var tests []test
	for again := true; again; again = more() {
		t, err := operand()
		if err != nil {
			return nil, err
		}
		tests = append(tests, t)
	}
	if len(tests) == 1 {
		return tests[0], nil
	}
	return func(node Node) (bool, error) {
		for _, t := range tests {
			if ok, err := t(node); err != nil || ok == decisive {
				return ok, err
			}
		}
		return !decisive, nil
	}, nil
}

func (p *parser) term() (test, error) {
	p.depth++
	p.terms++
	p.meter.Spend(termCost)
	defer func() { p.depth-- }()
	switch {
	case p.depth > value.MaxDepth:
		return nil, diag.Errorf(diag.PastLimit, "", "it is past the nesting limit of %d", value.MaxDepth)
	case p.terms > maxTerms:
		return nil, diag.Errorf(diag.PastLimit, "", "it is past the limit of %d terms", maxTerms)
	case len(p.words) == 0:
		return nil, errors.New("it ends where a term should follow")
	case p.next("and"), p.next("or"), p.next(")"):
		return nil, fmt.Errorf("a term is missing before `%s`", p.words[0])
	case p.take("not"):
		t, err := p.term()
		return func(node Node) (bool, error) {
			node.assumed = -node.assumed
			ok, err := t(node)
			return !ok, err
		}, err
	case p.take("("):
		t, err := p.or()
		if err == nil && !p.take(")") {
			err = p.unexpected()
		}
		return t, err
	}
	word := p.words[0]
	p.words = p.words[1:]
	return p.word(word)
}

func (p *parser) word(word string) (test, error) {
	closesMore := strings.Count(word, ")")-strings.Count(word, `\)`) > strings.Count(word, "(")
	if strings.HasPrefix(word, "(") || strings.HasPrefix(word, "not(") || strings.HasSuffix(word, ")") && closesMore {
		return nil, fmt.Errorf("put spaces around the parentheses in %.100q", word)
	}
	if short, pattern, ok := strings.Cut(word, ":"); ok {
		grain, known := map[string]string{"role": "roles", "provider": "cloud"}[strings.ToLower(short)]
		if known && pattern == "" {
			return nil, fmt.Errorf("a name must follow %s with no space", word)
		}
		if known {
			return p.matcher("grain", grain+":"+pattern, ":")
		}
	}
	parts := prefixed.FindStringSubmatch(word)
	if parts == nil {
		return p.matcher("glob", word, "")
	}
	prefix, delimiter, pattern := parts[1], parts[2], parts[3]
	matcher, ok := matcherOfPrefix[prefix]
	if !ok || delimiter != "" && !strings.ContainsAny(prefix, "GPIJ") {
		return nil, fmt.Errorf("there is no matcher %s%s@; use G@, P@, I@, J@, E@, L@, S@ or N@", prefix, delimiter)
	}
	if delimiter == "" {
		delimiter = ":"
	}
	return p.matcher(matcher, pattern, delimiter)
}

func (p *parser) nodegroup(name string) (test, error) {
	words, ok := p.groups[name]
	if !ok {
		return nil, diag.Errorf(diag.Other, "", "there is no nodegroup %.100q%s", name, suggest.DidYouMean(name, slices.Sorted(maps.Keys(p.groups))))
	}
	if slices.Contains(p.expanding, name) {
		return nil, fmt.Errorf("nodegroup %q contains itself", name)
	}
	p.expanding = append(p.expanding, name)
	defer func() { p.expanding = p.expanding[:len(p.expanding)-1] }()
	for _, word := range words {
		p.meter.Spend(len(word))
	}
	// As in Salt, words without an operator, a star or a matcher are IDs, or else one regular expression.
	if ids := strings.Join(words, ","); ids != "" && !slices.ContainsFunc(words, isCompoundWord) {
		words = []string{"L@" + ids}
		if strings.ContainsAny(ids, regexpCharacters) {
			words = []string{"E@" + ids}
		}
	}
	t, err := p.compound(words)
	if err != nil && len(p.expanding) == 1 {
		err = fmt.Errorf("in nodegroup %q: %w", name, err)
	}
	return t, err
}

const regexpCharacters = `([{\?}])`

// IsRegexpGroup reports whether the words of a nodegroup are read as one regular expression.
func IsRegexpGroup(words []string) bool {
	return !slices.ContainsFunc(words, isCompoundWord) && strings.ContainsAny(strings.Join(words, ","), regexpCharacters)
}

func isCompoundWord(word string) bool {
	return slices.Contains([]string{"and", "or", "not", "(", ")"}, word) || strings.ContainsAny(word, "*@:")
}
