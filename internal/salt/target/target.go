// Package target decides which nodes a Salt target expression selects.
package target

import (
	"cmp"
	"fmt"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// Node is what an expression can ask about. Grains and Pillar may be nil.
type Node struct {
	ID             string
	Grains, Pillar *value.Dict
	Meter          *budget.Meter // may be nil

	assumed  assumption
	unknowns *unknownFacts // nil if everything about the node is known
}

// Groups are nodegroups: each name with the words of its compound expression, or with its node IDs.
type Groups map[string][]string

// Expr is a parsed target. It is safe for concurrent use.
type Expr struct {
	text        string
	test        test
	needsPillar bool
	grains, ids []string
	leaves      []leaf
}

type test func(Node) (bool, error)

// Parse parses a compound expression.
func Parse(expr string, groups Groups) (*Expr, error) { return Matcher{}.Parse(expr, groups) }

// Matcher is a kind of expression, such as a top file names with `match:`.
type Matcher struct {
	Name      string        // the default is compound
	Delimiter string        // between the keys of grains and pillar; the default is a colon
	Meter     *budget.Meter // counts what the parsed expression takes; may be nil
}

// Parse parses an expression of the matcher's kind.
func (m Matcher) Parse(expr string, groups Groups) (*Expr, error) {
	p := parser{groups: groups, meter: m.Meter}
	var t test
	var err error
	if m.Name == "" || m.Name == "compound" {
		m.Meter.Spend(wordCost * len(expr))
		t, err = p.compound(strings.Fields(expr))
	} else {
		t, err = p.matcher(m.Name, expr, cmp.Or(m.Delimiter, ":"))
	}
	if err != nil {
		return nil, fmt.Errorf("target %.200q: %w", expr, err)
	}
	return &Expr{expr, t, p.needsPillar, p.grains, p.ids, p.leaves}, nil
}

// Match reports whether the expression selects node. It fails only if a regular expression runs too long.
func (e *Expr) Match(node Node) (bool, error) {
	ok, err := e.test(node)
	if err != nil {
		return false, fmt.Errorf("target %.200q: %w", e.text, err)
	}
	return ok, nil
}

// NeedsPillar reports whether Match may look at the node's pillar.
func (e *Expr) NeedsPillar() bool { return e.needsPillar }

// Grains returns the names of the grains that Match may look at, other than the node's ID.
func (e *Expr) Grains() []string { return e.grains }

// String returns the expression as it was written.
func (e *Expr) String() string { return e.text }
