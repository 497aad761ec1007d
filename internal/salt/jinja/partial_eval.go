package jinja

import (
	"cmp"
	"slices"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

func constant(at syntax.Expr, v value.Value) syntax.Expr {
	return &syntax.Const{Line: syntax.Line(at.Start()), Value: v}
}

// operands evaluates the parts of one expression, and keeps them to tell what an unknown result was chosen from.
type operands struct {
	*frame
	values []value.Value
}

func (o *operands) of(expression syntax.Expr) value.Value {
	v := o.eval(expression)
	o.values = append(o.values, v)
	return v
}

// compound is frame.compound for a partial render.
func (u *Unknowns) compound(f *frame, expression syntax.Expr) (v value.Value) {
	o := &operands{frame: f}
	if name := u.try(f, func() { v = u.operate(o, expression) }); name != "" {
		f.line = expression.Start()
		u.noteChoice(f, name, o.values)
		return u.New(name)
	}
	return v
}

func (u *Unknowns) operate(o *operands, expression syntax.Expr) value.Value {
	switch node := expression.(type) {
	case unlessFalse:
		holds, name := u.decide(o.frame, node.Expr)
		return holds || name != ""
	case *syntax.Attr:
		owner := o.of(node.Owner)
		dependOn(u.Of(owner))
		return u.found(owner, node.Name, py.Attr(owner, node.Name))
	case *syntax.Item:
		owner, key := o.of(node.Owner), o.of(node.Key)
		dependOn(cmp.Or(u.In(key), u.Of(owner)))
		return u.found(owner, key, py.Item(owner, key))
	case *syntax.Slice:
		owner, from, to, step := o.of(node.Owner), o.of(node.From), o.of(node.To), o.of(node.Step)
		dependOn(u.In(from, to, step, owner))
		return o.made(py.Slice(owner, from, to, step))
	case *syntax.Call:
		return u.call(o, node)
	case *syntax.Filter:
		return u.filter(o, node)
	case *syntax.Test:
		operand, args := o.of(node.Operand), u.arguments(o, &node.Args)
		dependOn(u.Of(operand))
		if len(o.values) > 1 {
			dependOn(u.In(o.values...))
		}
		return o.Test(node.Name, operand, args)
	case *syntax.Unary:
		if node.Op != "not" {
			break
		}
		holds, name := u.decide(o.frame, node.Operand)
		dependOn(name)
		return !holds
	case *syntax.Binary:
		return u.binary(o, node)
	case *syntax.Compare:
		return u.compare(o, node)
	case *syntax.Conditional:
		holds, name := u.decide(o.frame, node.Test)
		if name == "" {
			return u.outcome(o.frame, node, holds)
		}
		o.line = node.Start()
		v, _ := u.either(o.frame, name,
			func(f *frame) (value.Value, flow) { return u.outcome(f, node, true), finished },
			func(f *frame) (value.Value, flow) { return u.outcome(f, node, false), finished })
		return v
	}
	return o.compound(expression)
}

func (*Unknowns) outcome(f *frame, node *syntax.Conditional, holds bool) value.Value {
	decided := *node
	decided.Test = constant(node, holds)
	return f.compound(&decided)
}

// found passes on the result of a lookup, unless it is missing only from what is known of its owner.
func (u *Unknowns) found(owner, key, result value.Value) value.Value {
	if py.IsUndefined(result) {
		dependOn(u.lacks(owner, key))
	}
	return result
}

func (u *Unknowns) lacks(owner, key value.Value) string {
	switch owner := owner.(type) {
	case *value.Dict:
		return u.Missing(owner, key)
	case *py.Namespace:
		return u.Missing(owner.Attributes, key)
	}
	return u.lastIn(value.Children(owner))
}

// decide returns whether a test holds, or else the input that it depends on.
func (u *Unknowns) decide(f *frame, test syntax.Expr) (holds bool, name string) {
	node, ok := test.(*syntax.Binary)
	if !ok || node.Op != "and" && node.Op != "or" {
		v := f.eval(test)
		name = u.try(f, func() {
			dependOn(u.truthOf(v))
			holds = value.Truth(v)
		})
		return holds, name
	}
	decisive := node.Op == "or"
	if holds, name = u.decide(f, node.Left); name == "" && holds == decisive {
		return holds, ""
	}
	right, rightName := u.decide(f, node.Right)
	if rightName == "" && right == decisive {
		return right, ""
	}
	return right, cmp.Or(name, rightName)
}

// truthOf returns the input that decides whether v is true, or "".
func (u *Unknowns) truthOf(v value.Value) string {
	items, _ := value.AsSequence(v)
	if dict, ok := v.(*value.Dict); ok {
		items = dict.Keys()
	}
	if len(items) > 0 && !slices.ContainsFunc(items, func(item value.Value) bool { return u.Whole(item) == "" }) {
		return u.lastIn(items)
	}
	return u.Of(v)
}

func (u *Unknowns) binary(o *operands, node *syntax.Binary) value.Value {
	left := o.of(node.Left)
	if node.Op == "and" || node.Op == "or" {
		name := u.truthOf(left)
		if name == "" {
			return o.binary(&syntax.Binary{Line: node.Line, Op: node.Op, Left: constant(node, left), Right: node.Right})
		}
		v, _ := u.either(o.frame, name,
			func(*frame) (value.Value, flow) { return left, finished },
			func(f *frame) (value.Value, flow) { return f.eval(node.Right), finished })
		return v
	}
	right := o.of(node.Right)
	_, leftIsList := left.(*value.List)
	_, rightIsList := right.(*value.List)
	switch {
	case node.Op == "+" && leftIsList && u.Whole(right) != "":
		right = value.NewList(right)
	case node.Op == "+" && rightIsList && u.Whole(left) != "":
		left = value.NewList(left)
	case node.Op == "+", node.Op == "%" && textOf(left) != "" && u.Of(left) == "":
	default:
		dependOn(u.In(left, right))
	}
	return o.made(py.Binary(node.Op, left, right))
}

func (u *Unknowns) compare(o *operands, node *syntax.Compare) bool {
	left := o.of(node.Operands[0])
	for i, op := range node.Ops {
		right := o.of(node.Operands[i+1])
		dependOn(cmp.Or(u.In(left), u.Of(right)))
		if op != "in" && op != "not in" {
			dependOn(u.In(right))
		} else if !py.Compare("in", left, right) {
			dependOn(u.lacks(right, left))
		}
		if !py.Compare(op, left, right) {
			return false
		}
		left = right
	}
	return true
}
