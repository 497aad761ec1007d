package jinja

import (
	"errors"
	"slices"
	"time"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

func (f *frame) arguments(node *syntax.Args) Args {
	args := Args{Positional: f.evalAll(node.Positional)}
	if node.Star != nil {
		more := f.eval(node.Star)
		mark := f.reserveItems(more)
		args.Positional = append(args.Positional, py.Items(more)...)
		f.meter.Rewind(mark)
		f.Charge(value.Tuple(args.Positional))
	}
	for _, keyword := range node.Keywords {
		addKeyword(&args, keyword.Name, f.eval(keyword.Value))
	}
	if node.StarStar != nil {
		for key, v := range (py.Call{Name: "**"}).Dict(f.made(f.eval(node.StarStar))).All() {
			addKeyword(&args, py.Call{Name: "a keyword after **"}.Text(key), v)
		}
		f.meter.Value(args.Keywords, 0)
	}
	return args
}

func addKeyword(args *Args, name, v value.Value) {
	if args.Keywords == nil {
		args.Keywords = value.NewDict()
	}
	if args.Keywords.Has(name) {
		py.Raise("got multiple values for keyword argument '%s'", name)
	}
	args.Keywords.Set(name, v)
}

func (f *frame) call(node *syntax.Call) value.Value {
	var callee value.Value
	if attr, ok := node.Callee.(*syntax.Attr); ok {
		// Most calls are of methods, which need not become values first.
		owner := f.eval(attr.Owner)
		if method := py.Method(owner, attr.Name); method != nil {
			args := f.arguments(&node.Args)
			f.line = node.Start()
			return f.builtin(attr.Name, method, owner, args)
		}
		f.line = attr.Start()
		callee = py.Attr(owner, attr.Name)
	} else {
		callee = f.eval(node.Callee)
	}
	args := f.arguments(&node.Args)
	f.line = node.Start()
	return f.Invoke(callee, args)
}

func (f *frame) builtin(name string, builtin py.Builtin, v value.Value, args Args) value.Value {
	// Builtins such as map call others, to a depth that their operands choose.
	f.nesting++
	if f.nesting > maxNesting {
		py.RaiseLimit("calls are past the nesting limit of %d", maxNesting)
	}
	f.Step()
	mark := f.reserveCall(name, costOf(name), v, args)
	result := builtin(py.Call{Args: args, Name: name, Engine: f}, v)
	f.meter.Rewind(mark)
	f.nesting--
	if makesValue(name) {
		f.count(result)
	}
	f.trackCall(name, v, result)
	return result
}

func (f *frame) applyFilter(node *syntax.Filter, v value.Value) value.Value {
	args := f.arguments(&node.Args)
	f.line = node.Start()
	return f.Filter(node.Name, v, args)
}

// Filter implements py.Engine.
func (f *frame) Filter(name string, v value.Value, args Args) value.Value {
	filter := f.library.filters[name]
	if filter == nil {
		py.Check(diag.Errorf(diag.UnsupportedFunction, name, "no filter named '%s'", name))
	}
	if f.env.Filter != nil {
		return py.Must(f.env.Filter(name, v, func(v value.Value) value.Value { return f.builtin(name, filter, v, args) }))
	}
	return f.builtin(name, filter, v, args)
}

// Test implements py.Engine.
func (f *frame) Test(name string, v value.Value, args Args) bool {
	test := f.library.tests[name]
	if test == nil {
		py.Check(diag.Errorf(diag.UnsupportedFunction, name, "no test named '%s'", name))
	}
	return value.Truth(f.builtin(name, test, v, args))
}

// invoker is a callable kind of this package.
type invoker interface {
	invoke(caller *frame, args Args) value.Value
}

func callable(v value.Value) bool {
	switch v.(type) {
	case invoker, *py.Function, *py.Undefined:
		return true
	}
	return false
}

// Invoke implements py.Engine.
func (f *frame) Invoke(callee value.Value, args Args) value.Value {
	switch callee := callee.(type) {
	case invoker:
		return callee.invoke(f, args)
	case *py.Function:
		return f.builtin(callee.Name, callee.Builtin, callee.Owner, args)
	}
	py.Defined(callee)
	panic(py.Error("'%s' object is not callable", value.TypeName(callee)))
}

func (function *Func) invoke(caller *frame, args Args) value.Value {
	mark := caller.reserveCall(function.Name, function.Cost.rates(), nil, args)
	if slices.ContainsFunc(args.Positional, isSequenceKind) {
		args.Positional = py.Map(args.Positional, listed)
	}
	for key, v := range args.Keywords.All() {
		args.Keywords.Set(key, listed(v))
	}
	started := time.Now()
	result, err := function.Call(caller.ctx, args)
	caller.deadline = caller.deadline.Add(time.Since(started))
	if _, named := errors.AsType[*FuncError](err); err != nil && !named && diag.From(err)[0].File == "" {
		err = &FuncError{function.Name, err}
	}
	py.Check(err)
	caller.meter.Rewind(mark)
	caller.meter.Value(result, 1)
	return result
}

func isSequenceKind(v value.Value) bool {
	_, ok := v.(py.Sequence)
	return ok
}

func listed(v value.Value) value.Value {
	if isSequenceKind(v) {
		return value.NewList(slices.Clone(py.Items(v))...)
	}
	return v
}
