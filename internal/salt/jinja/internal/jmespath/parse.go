// Package jmespath evaluates JMESPath expressions on a template's values.
//
// The libraries for Go work on maps and floats, which lose the order of keys and the difference of 1 and 1.0, and cannot be
// held to a master's budget.
package jmespath

import (
	"kmaster/internal/salt/jinja/internal/py"
)

const (
	maxLength, maxDepth = 10_000, 100
	// projectionStop is the binding power below which an operator ends a projection.
	projectionStop = 10
)

var bindingPower = map[string]int{
	"|": 1, "||": 2, "&&": 3, "==": 5, "!=": 5, "<": 5, "<=": 5, ">": 5, ">=": 5,
	"[]": 9, "*": 20, "[?": 21, ".": 40, "!": 45, "{": 50, "[": 55, "(": 60,
}

// query is an expression, or a part of one, as a function of the current value.
type query func(py.Value) py.Value

func identity(v py.Value) py.Value { return v }

// Search returns what an expression selects from data. It raises its errors.
func Search(engine py.Engine, expression string, data py.Value) py.Value {
	if len(expression) > maxLength {
		py.RaiseLimit("json_query: the expression is past the limit of %d bytes", maxLength)
	}
	p := &parser{evaluator: evaluator{engine}, tokens: lex(engine, expression)}
	whole := p.expression(0)
	p.expect(end)
	return whole(data)
}

type parser struct {
	evaluator
	tokens []token // the last is never taken
	depth  int
}

func (p *parser) peek(ahead int) string { return p.tokens[min(ahead, len(p.tokens)-1)].kind }

func (p *parser) next() token {
	t := p.tokens[0]
	if t.kind != end {
		p.tokens = p.tokens[1:]
	}
	return t
}

func (p *parser) accept(kind string) bool {
	if p.peek(0) != kind {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(kind string) token {
	t := p.next()
	if t.kind != kind {
		t.fail("want " + kind + ", got " + t.kind)
	}
	return t
}

func (p *parser) expression(power int) query {
	if p.depth++; p.depth > maxDepth {
		py.RaiseLimit("json_query: the expression is past the nesting limit of %d", maxDepth)
	}
	left := p.prefix(p.next())
	for power < bindingPower[p.peek(0)] {
		left = p.infix(p.next(), left)
	}
	p.depth--
	return func(v py.Value) py.Value {
		p.engine.Step()
		return left(v)
	}
}

func (p *parser) prefix(t token) query {
	switch t.kind {
	case literal:
		return func(py.Value) py.Value { return t.value }
	case name, quotedName:
		if t.kind == name && p.accept("(") {
			return p.call(t)
		}
		return field(t.value)
	case "@":
		return identity
	case "*":
		return p.project(valuesOf, nil, p.projected(bindingPower["*"]))
	case "[]", "[?":
		return p.infix(t, identity)
	case "[":
		if p.peek(0) == number || p.peek(0) == ":" || p.peek(0) == "*" && p.peek(1) == "]" {
			return p.infix(t, identity)
		}
		return p.list()
	case "{":
		return p.mapping()
	case "(":
		inner := p.expression(0)
		p.expect(")")
		return inner
	case "!":
		operand := p.expression(bindingPower["!"])
		return func(v py.Value) py.Value { return !holds(operand(v)) }
	}
	t.fail("want an expression, got " + t.kind)
	return nil
}

func (p *parser) infix(t token, left query) query {
	power := bindingPower[t.kind]
	switch t.kind {
	case ".":
		if p.accept("*") {
			return p.project(then(left, valuesOf), nil, p.projected(power))
		}
		return then(left, p.afterDot(power))
	case "|":
		return then(left, p.expression(power))
	case "||", "&&":
		right := p.expression(power)
		return func(v py.Value) py.Value {
			if first := left(v); holds(first) == (t.kind == "||") {
				return first
			}
			return right(v)
		}
	case "==", "!=", "<", "<=", ">", ">=":
		right := p.expression(power)
		return func(v py.Value) py.Value { return compare(t.kind, left(v), right(v)) }
	case "[]":
		return p.project(then(left, p.flatten), nil, p.projected(power))
	case "[?":
		test := p.expression(0)
		p.expect("]")
		return p.project(left, test, p.projected(power))
	case "[":
		return p.subscript(left)
	}
	t.fail(t.kind + " cannot follow an expression")
	return nil
}

// subscript reads what follows the bracket of [*], an index or a slice.
func (p *parser) subscript(left query) query {
	if p.accept("*") {
		p.expect("]")
		return p.project(left, nil, p.projected(bindingPower["*"]))
	}
	if p.peek(0) != ":" && p.peek(1) != ":" {
		at := p.expect(number).value.(int)
		p.expect("]")
		return then(left, index(at))
	}
	var bounds [3]py.Value
	for i := range bounds {
		if p.peek(0) == number {
			bounds[i] = p.next().value
		}
		if i == len(bounds)-1 || !p.accept(":") {
			break
		}
	}
	p.expect("]")
	return p.project(then(left, slice(bounds)), nil, p.projected(bindingPower["*"]))
}

// projected reads what a projection applies to each item.
func (p *parser) projected(power int) query {
	switch {
	case bindingPower[p.peek(0)] < projectionStop:
		return identity
	case p.peek(0) == "[" || p.peek(0) == "[?":
		return p.expression(power)
	}
	p.expect(".")
	return p.afterDot(power)
}

func (p *parser) afterDot(power int) query {
	switch {
	case p.accept("["):
		return p.list()
	case p.accept("{"):
		return p.mapping()
	case p.peek(0) != name && p.peek(0) != quotedName && p.peek(0) != "*":
		p.expect(name)
	}
	return p.expression(power)
}

func (p *parser) list() query {
	var items []query
	for more := true; more; more = p.accept(",") {
		items = append(items, p.expression(0))
	}
	p.expect("]")
	return p.selectList(items)
}

func (p *parser) mapping() query {
	var keys []py.Value
	var items []query
	for more := true; more; more = p.accept(",") {
		kind := name
		if p.peek(0) == quotedName {
			kind = quotedName
		}
		keys = append(keys, p.expect(kind).value)
		p.expect(":")
		items = append(items, p.expression(0))
	}
	p.expect("}")
	return p.selectMapping(keys, items)
}

func (p *parser) call(function token) query {
	var args []query
	for !p.accept(")") {
		if len(args) > 0 {
			p.expect(",")
		}
		if p.accept("&") {
			reference := p.expression(0)
			args = append(args, func(py.Value) py.Value { return reference })
		} else {
			args = append(args, p.expression(0))
		}
	}
	return func(v py.Value) py.Value {
		return p.apply(function, py.Map(args, func(arg query) py.Value { return arg(v) }))
	}
}
