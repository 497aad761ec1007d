package syntax

import (
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
)

// tokenCost is the most that a token adds to the tree, in bytes.
const tokenCost = 64

// Library tells which filters and tests exist.
type Library interface {
	HasFilter(name string) bool
	HasTest(name string) bool
}

// Parse parses a source whose lines end in "\n". Its error is a diag.Problem in origin.
func Parse(meter *budget.Meter, origin, source string, library Library) (tree *Tree, err error) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case diag.Problem:
			caught.File = origin
			err = caught
		default:
			panic(caught)
		}
	}()
	p := parser{meter: meter, lexer: lexer{source: source, rest: source, line: 1}, library: library, blocks: map[string]*Block{}}
	if meter != nil {
		defer meter.Follow(meter.Follow(func() diag.Pos { return diag.Pos{File: origin, Line: p.current.line} }))
	}
	p.next()
	body, _ := p.statements(token{})
	if len(p.unknown) > 0 {
		panic(p.unknown[0])
	}
	return &Tree{Body: body, Blocks: p.blocks}, nil
}

func problem(line int, format string, args ...any) diag.Problem {
	return diag.At(diag.Pos{Line: line}, "Jinja syntax error: %s", fmt.Sprintf(format, args...))
}

func fail(line int, format string, args ...any) { panic(problem(line, format, args...)) }

type parser struct {
	meter   *budget.Meter
	lexer   lexer
	current token
	library Library
	blocks  map[string]*Block
	depth   int
	inLoop  bool
	// macros are those being parsed, outermost first.
	macros []*Macro
	// unknown lists uses of filters and tests that do not exist. Those under a condition are dropped again,
	// since they are an error only if they run.
	unknown []diag.Problem
}

func (p *parser) next() token {
	p.meter.Spend(tokenCost)
	t := p.current
	p.current = p.lexer.next()
	return t
}

// peek returns the token after the current one.
func (p *parser) peek() token {
	ahead := p.lexer
	ahead.brackets = slices.Clone(ahead.brackets)
	return ahead.next()
}

func (p *parser) line() Line { return Line(p.current.line) }

func (t token) is(word string) bool {
	return t.text == word && (t.kind == kindName || t.kind == kindOperator)
}

func (p *parser) at(words ...string) bool { return slices.ContainsFunc(words, p.current.is) }

func (p *parser) skip(word string) bool {
	found := p.current.is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) unexpected(want string) diag.Problem {
	return problem(p.current.line, "expected %s, got %s", want, p.current)
}

func (p *parser) expect(word string) {
	if !p.skip(word) {
		panic(p.unexpected("'" + word + "'"))
	}
}

func (p *parser) expectKind(kind kind, want string) token {
	if p.current.kind != kind {
		panic(p.unexpected(want))
	}
	return p.next()
}

func (p *parser) name() string { return p.expectKind(kindName, "a name").text }

func (p *parser) enter() {
	p.depth++
	if p.depth > value.MaxDepth {
		fail(p.current.line, "past the nesting limit of %d", value.MaxDepth)
	}
}

func (p *parser) leave() { p.depth-- }

// statements parses up to one of the tags in ends, and returns which. It stops after that tag's name.
func (p *parser) statements(opener token, ends ...string) (body []Stmt, end string) {
	p.enter()
	defer p.leave()
	for {
		switch t := p.next(); t.kind {
		case kindText:
			body = append(body, &Text{Line(t.line), t.text})
		case kindPrintStart:
			body = append(body, &Print{p.line(), p.tuple(p.expression)})
			p.expectKind(kindPrintEnd, "'}}'")
		case kindTagStart:
			if p.at(ends...) {
				return body, p.next().text
			}
			tag := p.expectKind(kindName, "the name of a tag")
			statement := p.statement(tag)
			if statement == nil {
				fail(tag.line, "unknown tag %s%s", tag, stillOpen(opener, ends))
			}
			body = append(body, statement)
			p.expectKind(kindTagEnd, "'%}'")
		default:
			if len(ends) > 0 {
				fail(opener.line, "unexpected end of the template%s", stillOpen(opener, ends))
			}
			return body, ""
		}
	}
}

func stillOpen(opener token, ends []string) string {
	if len(ends) == 0 {
		return ""
	}
	return fmt.Sprintf("; the %s of line %d needs '%s'", opener, opener.line, strings.Join(ends, "' or '"))
}

// bodyUntil ends the open tag and parses what follows it.
func (p *parser) bodyUntil(opener token, ends ...string) ([]Stmt, string) {
	p.skip(":")
	p.expectKind(kindTagEnd, "'%}'")
	return p.statements(opener, ends...)
}

func (p *parser) body(opener token, end string) []Stmt {
	body, _ := p.bodyUntil(opener, end)
	return body
}

// detachedBody parses a body that runs apart from any loop around it.
func (p *parser) detachedBody(opener token, end string) []Stmt {
	defer func(was bool) { p.inLoop = was }(p.inLoop)
	p.inLoop = false
	return p.body(opener, end)
}
