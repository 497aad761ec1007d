package jinja

import (
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// render is the state of one call of Render.
type render struct {
	usage
	env     Env
	library *library
	modules map[string]*module
	// template and line are the place being run, which an error leaves as they are.
	template *Template
	line     int
	// captured is the latest text rendered into a value, kept for its line map.
	captured *Output
	coverage *Coverage // may be nil
	// unknowns is nil unless the render is partial.
	unknowns *Unknowns
}

func (r *render) pos() diag.Pos { return diag.Pos{File: r.template.origin, Line: r.line} }

// descend runs code of another template, or of a macro, and comes back.
func (r *render) descend(to *Template, run func()) {
	r.depth++
	if r.depth > maxDepth {
		py.RaiseLimit("macros, includes or imports are past the depth limit of %d", maxDepth)
	}
	template, line, mark := r.template, r.line, r.meter.Mark()
	if r.depth > shallow {
		r.meter.Spend(stackCost)
	}
	r.template = to
	run()
	r.meter.Rewind(mark)
	r.template, r.line = template, line
	r.depth--
}

// frame is what statements run in.
type frame struct {
	*render
	file  *File
	chain *templateChain
	scope *scope
	out   *buffer
	// muted is set after an extends tag, since the parent template makes the output.
	muted      bool
	autoescape bool
}

// Autoescape implements py.Engine.
func (f *frame) Autoescape() bool { return f.autoescape }

// child returns a frame with a scope of its own.
func (f *frame) child() *frame {
	both := &struct {
		frame frame
		scope scope
	}{*f, scope{parent: f.scope}}
	both.frame.scope = &both.scope
	return &both.frame
}

// flow tells how a body ended.
type flow uint8

const (
	finished flow = iota
	continued
	broke
)

func (f *frame) exec(body []syntax.Stmt) flow {
	f.coverage.enter(f.template, body)
	if f.unknowns != nil {
		return f.unknowns.exec(f, body)
	}
	for _, statement := range body {
		f.line = statement.Start()
		f.Step()
		if how := f.statement(statement); how != finished {
			return how
		}
	}
	return finished
}

func (f *frame) statement(statement syntax.Stmt) flow {
	switch node := statement.(type) {
	case *syntax.Text:
		f.write(node.Text, span{line: node.Start(), literal: true})
	case *syntax.Print:
		f.print(node)
	case *syntax.Do:
		f.eval(node.Value)
	case *syntax.Set:
		f.assign(node.Target, f.eval(node.Value))
	case *syntax.If:
		return f.branch(node)
	case *syntax.For:
		return f.iterate(node, f.eval(node.Items), 0)
	case *syntax.Jump:
		if node.Break {
			return broke
		}
		return continued
	case *syntax.Capture:
		return f.captureBlock(node)
	case *syntax.With:
		inner := f.child()
		for _, set := range node.Sets {
			inner.assign(set.Target, f.eval(set.Value))
		}
		return inner.exec(node.Body)
	case *syntax.Autoescape:
		inner := f.child()
		inner.autoescape = value.Truth(f.eval(node.Enabled))
		return inner.exec(node.Body)
	case *syntax.Macro:
		f.scope.set(node.Name, f.newMacro(node))
	case *syntax.CallBlock:
		f.callBlock(node)
	case *syntax.Block:
		f.block(node)
	case *syntax.Extends:
		f.extend(node)
	case *syntax.Include:
		f.include(node)
	case *syntax.Import:
		f.importModule(node)
	}
	return finished
}

func (f *frame) branch(node *syntax.If) flow {
	for _, branch := range node.Branches {
		if branch.Test == nil || f.truth(branch.Test) {
			return f.exec(branch.Body)
		}
	}
	return finished
}

func (f *frame) write(text string, from span) {
	if !f.muted {
		from.template = f.file.Template
		f.spend(len(text))
		f.out.write(f.meter, text, from)
	}
}

func (f *frame) print(node *syntax.Print) {
	if f.muted {
		return
	}
	f.captured = nil
	v := f.eval(node.Value)
	f.line = node.Start()
	if f.autoescape && !py.IsMarkup(v) {
		v = py.Escape(py.Print(v))
	}
	f.writeResult(py.Print(v), node.Start())
}

// writeResult writes computed text. If it has as many lines as the text last captured, as it does after
// a macro call, perhaps through indent, it takes over that text's line map.
func (f *frame) writeResult(text string, line int) {
	from := span{line: line}
	if f.captured != nil {
		if lines := strings.Count(text, "\n"); lines > 0 && lines == strings.Count(f.captured.Text, "\n") {
			from.inner = f.captured
		}
	}
	f.write(text, from)
}

// capture diverts what run writes to f, which must be a frame of its own, and returns it as a value.
func (f *frame) capture(run func()) value.Value {
	f.out, f.muted = &buffer{}, false
	run()
	f.captured = f.out.finish(f.meter)
	if f.autoescape {
		return value.Markup(f.captured.Text)
	}
	return f.captured.Text
}

func (f *frame) captureBlock(node *syntax.Capture) (how flow) {
	inner := f.child()
	v := inner.capture(func() { how = inner.exec(node.Body) })
	if how != finished {
		return how
	}
	for _, filter := range node.Filters {
		v = inner.applyFilter(filter, v)
	}
	if node.Target == nil {
		f.writeResult(py.Print(v), node.Start())
	} else {
		f.assign(node.Target, v)
	}
	return finished
}

func (f *frame) assign(target syntax.Expr, v value.Value) {
	switch target := target.(type) {
	case *syntax.Name:
		f.scope.set(target.Name, v)
	case *syntax.Attr:
		namespace, ok := f.eval(target.Owner).(*py.Namespace)
		if !ok {
			py.Raise("cannot assign attribute '%s' on an object that is not a namespace", target.Name)
		}
		namespace.Attributes.Set(target.Name, v)
		f.meter.Value(namespace.Attributes, 0)
	case *syntax.Tuple:
		mark := f.reserveItems(v)
		items := py.Unpack(v, len(target.Items))
		f.meter.Rewind(mark)
		for i, item := range items {
			f.assign(target.Items[i], item)
		}
	}
}
