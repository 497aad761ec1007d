package syntax

import (
	"slices"
	"strings"
)

// statement parses what follows the name of a tag. It returns nil for an unknown tag.
func (p *parser) statement(tag token) Stmt {
	line := Line(tag.line)
	switch tag.text {
	case "if":
		return p.ifTag(tag)
	case "for":
		return p.forTag(tag)
	case "break", "continue":
		if !p.inLoop {
			fail(tag.line, "%s outside a loop", tag)
		}
		return &Jump{line, tag.text == "break"}
	case "set":
		return p.setTag(tag)
	case "do":
		return &Do{line, p.tuple(p.expression)}
	case "print":
		return p.printTag(line)
	case "with":
		return p.withTag(tag)
	case "filter":
		return &Capture{Line: line, Filters: p.filterChain(p.filter(nil)), Body: p.body(tag, "endfilter")}
	case "autoescape":
		return &Autoescape{line, p.expression(), p.body(tag, "endautoescape")}
	case "macro":
		macro := &Macro{Line: line, Name: p.name()}
		p.signature(macro)
		return p.macroBody(macro, tag, "endmacro")
	case "call":
		return p.callTag(tag)
	case "block":
		return p.blockTag(tag)
	case "extends":
		return &Extends{line, p.expression()}
	case "include":
		return p.includeTag(line)
	case "import":
		return p.importTag(line, nil)
	case "from":
		return p.fromTag(line)
	}
	return p.saltTag(tag)
}

func (p *parser) saltTag(tag token) Stmt {
	line := Line(tag.line)
	switch tag.text {
	case "import_yaml", "import_json", "import_text":
		return p.importTag(line, &Filter{Line: line, Name: "load" + strings.TrimPrefix(tag.text, "import")})
	case "load_yaml", "load_json", "load_text":
		p.expect("as")
		return &Capture{line, p.target(), []*Filter{{Line: line, Name: tag.text}}, p.detachedBody(tag, "endload")}
	case "profile":
		// Salt only logs the time that the body takes.
		p.expect("as")
		p.expression()
		return &If{line, []Branch{{Body: p.body(tag, "endprofile")}}}
	}
	return nil
}

func (p *parser) ifTag(tag token) Stmt {
	node, unknown := &If{Line: Line(tag.line)}, len(p.unknown)
	for end := "elif"; end != "endif"; {
		var branch Branch
		if end == "elif" {
			branch.Test = p.tuple(p.or)
			branch.Body, end = p.bodyUntil(tag, "elif", "else", "endif")
		} else {
			branch.Body, end = p.bodyUntil(tag, "endif")
		}
		node.Branches = append(node.Branches, branch)
	}
	p.unknown = p.unknown[:unknown]
	return node
}

func (p *parser) forTag(tag token) Stmt {
	node := &For{Line: Line(tag.line), Target: p.target()}
	p.expect("in")
	node.Items = p.tuple(p.or)
	if p.skip("if") {
		node.Filter = p.expression()
	}
	node.Recursive = p.skip("recursive")
	outer := p.inLoop
	var end string
	p.inLoop = true
	node.Body, end = p.bodyUntil(tag, "else", "endfor")
	p.inLoop = outer
	if end == "else" {
		node.Else = p.body(tag, "endfor")
	}
	return node
}

func (p *parser) target() Expr {
	return p.assignable(p.tuple(func() Expr {
		target := p.primary()
		if _, isName := target.(*Name); isName && p.skip(".") {
			return &Attr{p.line(), target, p.name()}
		}
		return target
	}))
}

func (p *parser) assignable(target Expr) Expr {
	switch target := target.(type) {
	case *Name:
	case *Attr:
		p.assignable(target.Owner)
	case *Tuple:
		for _, item := range target.Items {
			p.assignable(item)
		}
	default:
		fail(target.Start(), "only a name can be assigned to")
	}
	return target
}

func (p *parser) setTag(tag token) Stmt {
	line, target := Line(tag.line), p.target()
	if p.skip("=") {
		return &Set{line, target, p.tuple(p.expression)}
	}
	return &Capture{line, target, p.filterChain(), p.body(tag, "endset")}
}

func (p *parser) filterChain(filters ...*Filter) []*Filter {
	for p.skip("|") {
		filters = append(filters, p.filter(nil))
	}
	return filters
}

// commaSeparated calls item until the end of the tag.
func (p *parser) commaSeparated(item func()) {
	for first := true; p.current.kind != kindTagEnd; first = false {
		if !first {
			p.expect(",")
		}
		item()
	}
}

func (p *parser) printTag(line Line) Stmt {
	node := &With{Line: line}
	p.commaSeparated(func() { node.Body = append(node.Body, &Print{p.line(), p.expression()}) })
	return node
}

func (p *parser) withTag(tag token) Stmt {
	node := &With{Line: Line(tag.line)}
	p.commaSeparated(func() {
		set := &Set{Line: p.line(), Target: p.target()}
		p.expect("=")
		set.Value = p.expression()
		node.Sets = append(node.Sets, set)
	})
	node.Body = p.body(tag, "endwith")
	return node
}

func (p *parser) signature(macro *Macro) {
	p.expect("(")
	p.listUntil(")", func() {
		name := p.name()
		if slices.Contains(macro.Parameters, name) {
			fail(p.current.line, "duplicate parameter '%s'", name)
		}
		macro.Parameters = append(macro.Parameters, name)
		if len(macro.Parameters) > maxParameters {
			fail(p.current.line, "past the limit of %d parameters", maxParameters)
		}
		if p.skip("=") {
			macro.Defaults = append(macro.Defaults, p.expression())
		} else if len(macro.Defaults) > 0 {
			fail(p.current.line, "parameter '%s' needs a default, as it follows one that has", name)
		}
	})
}

const maxParameters = 255

func (p *parser) macroBody(macro *Macro, tag token, end string) *Macro {
	p.macros = append(p.macros, macro)
	macro.Body = p.detachedBody(tag, end)
	p.macros = p.macros[:len(p.macros)-1]
	return macro
}

// noteUse tells the macros around a name that they need one of the implicit parameters.
func (p *parser) noteUse(name string) {
	for _, macro := range p.macros {
		switch name {
		case "varargs":
			macro.UsesVarargs = !slices.Contains(macro.Parameters, name)
		case "kwargs":
			macro.UsesKwargs = !slices.Contains(macro.Parameters, name)
		case "caller":
			macro.UsesCaller = !slices.Contains(macro.Parameters, name)
		}
	}
}

func (p *parser) callTag(tag token) Stmt {
	caller := &Macro{Line: Line(tag.line), Name: "caller"}
	if p.at("(") {
		p.signature(caller)
	}
	call, ok := p.expression().(*Call)
	if !ok {
		fail(tag.line, "the call tag needs a call")
	}
	return &CallBlock{caller.Line, call, p.macroBody(caller, tag, "endcall")}
}

func (p *parser) blockTag(tag token) Stmt {
	block := &Block{Line: Line(tag.line), Name: p.name(), Scoped: p.skip("scoped"), Required: p.skip("required")}
	if p.blocks[block.Name] != nil {
		fail(tag.line, "block '%s' is defined twice", block.Name)
	}
	p.blocks[block.Name] = block
	block.Body = p.detachedBody(tag, "endblock")
	p.skip(block.Name)
	return block
}

// context parses "with context" or "without context" into withContext, and tells whether it was there.
func (p *parser) context(withContext *bool) bool {
	if !p.at("with", "without") || !p.peek().is("context") {
		return false
	}
	*withContext = p.next().text == "with"
	p.next()
	return true
}

func (p *parser) includeTag(line Line) Stmt {
	node := &Include{Line: line, File: p.expression(), WithContext: true}
	node.IgnoreMissing = p.skip("ignore")
	if node.IgnoreMissing {
		p.expect("missing")
	}
	p.context(&node.WithContext)
	return node
}

func (p *parser) importTag(line Line, filter *Filter) Stmt {
	node := &Import{Line: line, File: p.expression(), Filter: filter}
	p.expect("as")
	node.Target = p.name()
	p.context(&node.WithContext)
	return node
}

func (p *parser) fromTag(line Line) Stmt {
	node := &Import{Line: line, File: p.expression()}
	p.expect("import")
	for !p.context(&node.WithContext) {
		name := p.name()
		if strings.HasPrefix(name, "_") {
			fail(p.current.line, "names starting with an underline can not be imported")
		}
		alias := Alias{name, name}
		if p.skip("as") {
			alias.Target = p.name()
		}
		node.Names = append(node.Names, alias)
		if p.context(&node.WithContext) || !p.skip(",") {
			break
		}
	}
	return node
}
