package jinja

import (
	"cmp"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// exec is frame.exec for a partial render.
func (u *Unknowns) exec(f *frame, body []syntax.Stmt) flow {
	for i, statement := range body {
		f.line = statement.Start()
		f.Step()
		how := finished
		if name := u.try(f, func() { how = u.statement(f, statement) }); name != "" {
			u.makeUnknown(f, statement, name)
		}
		switch how {
		case finished:
		case mayContinue, mayBreak:
			f.line = statement.Start()
			_, rest := u.either(f, u.last, u.runs(body[i+1:]), skip)
			return joinFlows(how, rest)
		default:
			return how
		}
	}
	return finished
}

func (u *Unknowns) runs(body []syntax.Stmt) branch {
	return func(f *frame) (value.Value, flow) { return nil, u.exec(f, body) }
}

// makeUnknown makes all that a statement would have written or set unknown.
func (u *Unknowns) makeUnknown(f *frame, statement syntax.Stmt, name string) {
	f.line = statement.Start()
	u.noteChoice(f, name, nil)
	switch node := statement.(type) {
	case *syntax.Import:
		if node.Target != "" {
			f.scope.set(node.Target, u.New(name))
		}
		for _, alias := range node.Names {
			f.scope.set(alias.Target, u.New(name))
		}
	case *syntax.Set:
		u.try(f, func() { u.assign(f, node.Target, u.New(name)) })
	case *syntax.Print, *syntax.Include, *syntax.CallBlock:
		f.write(u.New(name), span{line: f.line})
	}
}

func (u *Unknowns) statement(f *frame, statement syntax.Stmt) flow {
	switch node := statement.(type) {
	case *syntax.Set:
		u.assign(f, node.Target, f.eval(node.Value))
		return finished
	case *syntax.If:
		return u.branch(f, node.Branches)
	case *syntax.For:
		return u.iterate(f, node)
	case *iteration:
		return u.runIteration(f, node)
	case *syntax.Capture:
		return u.capture(f, node)
	case *syntax.Include:
		known := *node
		known.File = u.known(f, node.File)
		return f.statement(&known)
	case *syntax.Import:
		known := *node
		known.File = u.known(f, node.File)
		return f.statement(&known)
	}
	return f.statement(statement)
}

// known evaluates an expression whose value must be known.
func (u *Unknowns) known(f *frame, expression syntax.Expr) syntax.Expr {
	v := f.eval(expression)
	dependOn(u.In(v))
	return constant(expression, v)
}

func (u *Unknowns) assign(f *frame, target syntax.Expr, v value.Value) {
	if attr, ok := target.(*syntax.Attr); ok {
		if namespace, ok := f.eval(attr.Owner).(*py.Namespace); ok {
			u.save(namespace.Attributes)
		}
	}
	f.assign(target, u.unpackable(target, v))
}

// unpackable makes an unknown value fit to be unpacked.
func (u *Unknowns) unpackable(target syntax.Expr, v value.Value) value.Value {
	tuple, ok := target.(*syntax.Tuple)
	if !ok || u.Of(v) == "" {
		return v
	}
	return value.Tuple(py.Map(tuple.Items, func(item syntax.Expr) value.Value { return u.unpackable(item, u.New(u.Of(v))) }))
}

func (u *Unknowns) branch(f *frame, branches []syntax.Branch) flow {
	for i, b := range branches {
		holds, name := true, ""
		if b.Test != nil {
			holds, name = u.decide(f, b.Test)
		}
		if name != "" {
			f.line = b.Test.Start()
			_, how := u.either(f, name, u.runs(b.Body), func(f *frame) (value.Value, flow) { return nil, u.branch(f, branches[i+1:]) })
			return how
		}
		if holds {
			return u.exec(f, b.Body)
		}
	}
	return finished
}

func (u *Unknowns) capture(f *frame, node *syntax.Capture) (how flow) {
	inner := f.child()
	v := inner.capture(func() { how = u.exec(inner, node.Body) })
	if how != finished {
		return how
	}
	for _, filter := range node.Filters {
		applied := *filter
		applied.Operand = constant(filter, v)
		v = inner.eval(&applied)
	}
	if node.Target == nil {
		f.writeResult(py.Print(v), node.Start())
	} else {
		u.assign(f, node.Target, v)
	}
	return finished
}

// iteration is the body of a loop, in which any iteration may be skipped.
type iteration struct {
	*syntax.For
	brokenBy string // the input that decides whether an earlier iteration ended the loop
}

// unlessFalse is a test that passes unless it is known to fail.
type unlessFalse struct{ syntax.Expr }

func (u *Unknowns) iterate(f *frame, node *syntax.For) flow {
	items := f.eval(node.Items)
	if name := u.Of(items); name != "" {
		items = value.NewList(u.New(name))
	}
	if list, ok := items.(*value.List); ok && u.lastIn(list.Items) != "" {
		items = value.NewList(py.Map(list.Items, func(item value.Value) value.Value { return u.unpackable(node.Target, item) })...)
	}
	partial := *node
	partial.Body = []syntax.Stmt{&iteration{For: node}}
	if node.Filter != nil {
		partial.Filter = unlessFalse{node.Filter}
	}
	return f.iterate(&partial, items, 0)
}

func (u *Unknowns) runIteration(f *frame, t *iteration) (how flow) {
	item, _ := f.scope.lookup("loop")
	current := item.(*loop).current
	if pair, ok := current.(value.Tuple); ok && len(pair) > 0 {
		current = pair[0]
	}
	name := cmp.Or(t.brokenBy, u.Whole(current))
	if name == "" && t.Filter != nil {
		_, name = u.decide(f, t.Filter)
	}
	f.line = t.Start()
	if name == "" {
		how = u.exec(f, t.Body)
	} else {
		_, how = u.either(f, name, u.runs(t.Body), skip)
	}
	if how == mayBreak {
		t.brokenBy = u.last
	}
	if how == mayBreak || how == mayContinue {
		return finished
	}
	return how
}
