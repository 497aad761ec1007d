package jinja

import (
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

func (f *frame) eval(expression syntax.Expr) value.Value {
	f.Step()
	switch node := expression.(type) {
	case nil:
		return nil
	case *syntax.Const:
		return node.Value
	case *syntax.Name:
		return f.variable(node)
	}
	f.nesting++
	if f.nesting > maxNesting {
		py.RaiseLimit("an expression is past the nesting limit of %d", maxNesting)
	}
	var v value.Value
	if f.unknowns == nil {
		v = f.compound(expression)
	} else {
		v = f.unknowns.compound(f, expression)
	}
	f.nesting--
	return v
}

func (f *frame) truth(expression syntax.Expr) bool {
	v := f.eval(expression)
	f.line = expression.Start()
	return value.Truth(v)
}

func (f *frame) evalAll(expressions []syntax.Expr) []value.Value {
	if len(expressions) == 0 {
		return nil
	}
	return py.Map(expressions, f.eval)
}

func (f *frame) variable(node *syntax.Name) value.Value {
	if v, ok := f.scope.lookup(node.Name); ok {
		return v
	}
	if v, ok := f.env.Globals.LookupText(node.Name); ok {
		return v
	}
	if global := f.library.globals[node.Name]; global != nil {
		return &py.Function{Name: node.Name, Builtin: global}
	}
	if node.Name == "self" {
		return f.chain
	}
	return &py.Undefined{Key: node.Key}
}

// made charges a new value to the render.
func (f *frame) made(v value.Value) value.Value {
	f.Charge(v)
	return v
}

func (f *frame) compound(expression syntax.Expr) value.Value {
	switch node := expression.(type) {
	case *syntax.Attr:
		owner := f.eval(node.Owner)
		f.line = node.Start()
		return py.Attr(owner, node.Name)
	case *syntax.Item:
		owner, key := f.eval(node.Owner), f.eval(node.Key)
		f.line = node.Start()
		return py.Item(owner, key)
	case *syntax.Call:
		return f.call(node)
	case *syntax.Filter:
		return f.applyFilter(node, f.eval(node.Operand))
	case *syntax.Test:
		operand, args := f.eval(node.Operand), f.arguments(&node.Args)
		f.line = node.Start()
		return f.Test(node.Name, operand, args)
	case *syntax.Binary:
		return f.binary(node)
	case *syntax.Compare:
		return f.compare(node)
	case *syntax.Concat:
		return f.made(f.concat(node))
	case *syntax.Unary:
		if node.Op == "not" {
			return !f.truth(node.Operand)
		}
		return py.Signed(node.Op, f.eval(node.Operand))
	case *syntax.Conditional:
		return f.choose(node)
	case *syntax.Slice:
		return f.made(py.Slice(f.eval(node.Owner), f.eval(node.From), f.eval(node.To), f.eval(node.Step)))
	case *syntax.List:
		return f.made(value.NewList(f.evalAll(node.Items)...))
	case *syntax.Tuple:
		return f.made(value.Tuple(f.evalAll(node.Items)))
	}
	items := f.evalAll(expression.(*syntax.Dict).Items)
	for i := 0; i < len(items); i += 2 {
		py.Key(items[i])
	}
	return f.made(value.NewDict(items...))
}

func (f *frame) binary(node *syntax.Binary) value.Value {
	left := f.eval(node.Left)
	if node.Op == "and" || node.Op == "or" {
		if value.Truth(left) == (node.Op == "or") {
			return left
		}
		return f.eval(node.Right)
	}
	right := f.eval(node.Right)
	f.line = node.Start()
	mark := f.reserveOperation(node.Op, left, right)
	result := py.Binary(node.Op, left, right)
	f.meter.Rewind(mark)
	return f.made(result)
}

func (f *frame) compare(node *syntax.Compare) bool {
	left := f.eval(node.Operands[0])
	for i, op := range node.Ops {
		right := f.eval(node.Operands[i+1])
		f.line = node.Start()
		if !py.Compare(op, left, right) {
			return false
		}
		left = right
	}
	return true
}

func (f *frame) concat(node *syntax.Concat) value.Value {
	items := f.evalAll(node.Items)
	f.line = node.Start()
	defer f.meter.Rewind(f.reserveOperation("~", items...))
	if f.autoescape {
		return py.JoinEscaping(items, "")
	}
	return py.Join(items, "", py.Str)
}

func (f *frame) choose(node *syntax.Conditional) value.Value {
	switch {
	case f.truth(node.Test):
		return f.eval(node.Then)
	case node.Else != nil:
		return f.eval(node.Else)
	}
	return &py.Undefined{Blank: true, Hint: "an inline if was false and has no else"}
}
