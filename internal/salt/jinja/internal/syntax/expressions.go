package syntax

import (
	"strings"

	"kmaster/internal/base/diag"
)

// tuple parses items separated by commas. One item without a comma is itself.
func (p *parser) tuple(item func() Expr) Expr {
	line, first := p.line(), item()
	if !p.at(",") {
		return first
	}
	node := &Tuple{line, []Expr{first}}
	for p.skip(",") && p.current.kind != kindTagEnd && p.current.kind != kindPrintEnd && !p.at(")", "in", "recursive") {
		node.Items = append(node.Items, item())
	}
	return node
}

// listUntil calls item for each element of a bracketed list, which may end in a comma.
func (p *parser) listUntil(closer string, item func()) {
	for !p.skip(closer) {
		item()
		if !p.at(closer) && !p.skip(",") {
			panic(p.unexpected("',' or '" + closer + "'"))
		}
	}
}

func (p *parser) expression() Expr {
	p.enter()
	defer p.leave()
	line, unknown := p.line(), len(p.unknown)
	node := p.or()
	for p.skip("if") {
		conditional := &Conditional{Line: line, Then: node, Test: p.or()}
		if p.skip("else") {
			conditional.Else = p.expression()
		}
		node, p.unknown = conditional, p.unknown[:unknown]
	}
	return node
}

func (p *parser) binary(operand func() Expr, operators ...string) Expr {
	node := operand()
	for p.at(operators...) {
		op := p.next()
		node = &Binary{Line(op.line), op.text, node, operand()}
	}
	return node
}

func (p *parser) or() Expr      { return p.binary(p.and, "or") }
func (p *parser) and() Expr     { return p.binary(p.not, "and") }
func (p *parser) sum() Expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) product() Expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() Expr   { return p.binary(p.filtered, "**") }

func (p *parser) not() Expr {
	if !p.at("not") {
		return p.comparison()
	}
	p.enter()
	defer p.leave()
	return &Unary{p.line(), p.next().text, p.not()}
}

func (p *parser) comparison() Expr {
	line, first := p.line(), p.sum()
	var ops []string
	var others []Expr
	for p.at("==", "!=", "<", "<=", ">", ">=", "in", "not") {
		op := p.next().text
		if op == "not" {
			p.expect("in")
			op = "not in"
		}
		ops, others = append(ops, op), append(others, p.sum())
	}
	if ops == nil {
		return first
	}
	return &Compare{line, ops, append([]Expr{first}, others...)}
}

func (p *parser) concat() Expr {
	line, first := p.line(), p.product()
	if !p.at("~") {
		return first
	}
	node := &Concat{line, []Expr{first}}
	for p.skip("~") {
		node.Items = append(node.Items, p.product())
	}
	return node
}

func (p *parser) filtered() Expr {
	node := p.signed()
	for {
		switch {
		case p.skip("|"):
			node = p.filter(node)
		case p.skip("is"):
			node = p.test(node)
		case p.at("("):
			node = &Call{p.line(), node, p.arguments()}
		default:
			return node
		}
	}
}

func (p *parser) signed() Expr {
	if !p.at("-", "+") {
		return p.postfix(p.primary())
	}
	p.enter()
	defer p.leave()
	return &Unary{p.line(), p.next().text, p.signed()}
}

func (p *parser) dottedName() string {
	parts := []string{p.name()}
	for p.skip(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

func (p *parser) filter(operand Expr) *Filter {
	node := &Filter{Line: p.line(), Operand: operand, Name: p.dottedName()}
	if !p.library.HasFilter(node.Name) {
		p.unknown = append(p.unknown, problem(node.Start(), "no filter named '%s'", node.Name).Of(diag.UnsupportedFunction, node.Name))
	}
	if p.at("(") {
		node.Args = p.arguments()
	}
	return node
}

func (p *parser) test(operand Expr) Expr {
	negated := p.skip("not")
	node := &Test{Line: p.line(), Operand: operand, Name: p.dottedName()}
	if !p.library.HasTest(node.Name) {
		p.unknown = append(p.unknown, problem(node.Start(), "no test named '%s'", node.Name).Of(diag.UnsupportedFunction, node.Name))
	}
	switch kind := p.current.kind; {
	case p.at("("):
		node.Args = p.arguments()
	case p.at("is"):
		fail(p.current.line, "tests cannot be chained with 'is'")
	case p.at("else", "or", "and"):
	case kind == kindName || kind == kindString || kind == kindNumber || p.at("[", "{"):
		node.Args.Positional = []Expr{p.postfix(p.primary())}
	}
	if negated {
		return &Unary{node.Line, "not", node}
	}
	return node
}

func (p *parser) primary() Expr {
	line := p.line()
	switch {
	case p.current.kind == kindName:
		return p.variable()
	case p.current.kind == kindNumber:
		return &Const{line, p.next().value}
	case p.current.kind == kindString:
		var text strings.Builder
		for p.current.kind == kindString {
			text.WriteString(p.next().text)
		}
		return &Const{line, text.String()}
	case p.skip("("):
		if p.skip(")") {
			return &Tuple{Line: line}
		}
		node := p.tuple(p.expression)
		p.expect(")")
		return node
	case p.skip("["):
		node := &List{Line: line}
		p.listUntil("]", func() { node.Items = append(node.Items, p.expression()) })
		return node
	case p.skip("{"):
		node := &Dict{Line: line}
		p.listUntil("}", func() {
			key := p.expression()
			p.expect(":")
			node.Items = append(node.Items, key, p.expression())
		})
		return node
	}
	panic(p.unexpected("an expression"))
}

func (p *parser) variable() Expr {
	line, name := p.line(), p.name()
	switch name {
	case "true", "True":
		return &Const{line, true}
	case "false", "False":
		return &Const{line, false}
	case "none", "None":
		return &Const{line, nil}
	}
	p.noteUse(name)
	return &Name{line, name, name}
}

func (p *parser) postfix(node Expr) Expr {
	for {
		line := p.line()
		switch {
		case p.skip("."):
			if index, ok := p.current.value.(int); ok {
				p.next()
				node = &Item{line, node, &Const{line, index}}
			} else {
				node = &Attr{line, node, p.name()}
			}
		case p.skip("["):
			node = p.subscript(line, node)
			p.expect("]")
		case p.at("("):
			node = &Call{line, node, p.arguments()}
		default:
			return node
		}
	}
}

func (p *parser) subscript(line Line, owner Expr) Expr {
	var bounds [3]Expr
	if !p.at(":") {
		bounds[0] = p.tuple(p.expression)
		if !p.at(":") {
			return &Item{line, owner, bounds[0]}
		}
	}
	for i := 1; i < len(bounds) && p.skip(":"); i++ {
		if !p.at(":", "]") {
			bounds[i] = p.expression()
		}
	}
	return &Slice{line, owner, bounds[0], bounds[1], bounds[2]}
}

func (p *parser) arguments() Args {
	var args Args
	p.expect("(")
	p.listUntil(")", func() {
		line, misplaced := p.current.line, args.StarStar != nil
		switch {
		case p.skip("*"):
			misplaced = misplaced || args.Star != nil
			args.Star = p.expression()
		case p.skip("**"):
			args.StarStar = p.expression()
		case p.current.kind == kindName && p.peek().is("="):
			name := p.name()
			p.next()
			args.Keywords = append(args.Keywords, Keyword{name, p.expression()})
		default:
			misplaced = misplaced || args.Star != nil || args.Keywords != nil
			args.Positional = append(args.Positional, p.expression())
		}
		if misplaced {
			fail(line, "arguments must come in the order: positional, keywords and *args, **kwargs")
		}
	})
	return args
}
