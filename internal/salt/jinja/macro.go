package jinja

import (
	"slices"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
	"kmaster/internal/salt/value"
)

// macro is a macro together with the place where it was defined.
type macro struct {
	node *syntax.Macro
	home frame
}

func (f *frame) newMacro(node *syntax.Macro) *macro {
	m := &macro{node, *f}
	budget.Track(f.meter, m, scopeCost)
	f.trackScope(f.scope)
	return m
}

func (*macro) TypeName() string { return "Macro" }
func (m *macro) Repr() string   { return "<Macro '" + m.node.Name + "'>" }

func (m *macro) Attr(name string) (value.Value, bool) {
	return value.NewDict(
		"name", m.node.Name,
		"arguments", value.Tuple(value.Strings(m.node.Parameters).Items),
		"catch_varargs", m.node.UsesVarargs,
		"catch_kwargs", m.node.UsesKwargs,
		"caller", m.node.UsesCaller,
	).LookupText(name)
}

func (m *macro) invoke(caller *frame, args Args) (result value.Value) {
	f := m.home.child()
	unset := m.bind(f.scope, args)
	if m.node.UsesVarargs || m.node.UsesKwargs {
		for _, b := range f.scope.bindings {
			f.meter.Value(b.value, 0)
		}
	}
	f.descend(f.file.Template, func() {
		firstDefault := len(m.node.Parameters) - len(m.node.Defaults)
		for _, i := range unset {
			f.line = m.node.Start()
			if i >= firstDefault {
				f.scope.set(m.node.Parameters[i], f.eval(m.node.Defaults[i-firstDefault]))
			}
		}
		result = f.capture(func() { f.exec(m.node.Body) })
	})
	if caller.autoescape != f.autoescape {
		result = value.Str(result)
		if caller.autoescape {
			result = value.Markup(value.Str(result))
		}
	}
	return result
}

// bind sets the parameters that args give, and returns the positions of the others. It uses up args.Keywords.
func (m *macro) bind(s *scope, args Args) (unset []int) {
	node := m.node
	s.bindings = make([]binding, 0, len(node.Parameters))
	for i, name := range node.Parameters {
		if i < len(args.Positional) {
			s.set(name, args.Positional[i])
			continue
		}
		v, given := args.Keywords.Delete(name)
		if !given {
			v, unset = &py.Undefined{Hint: "parameter '" + name + "' was not provided"}, append(unset, i)
		}
		s.set(name, v)
	}
	if node.UsesCaller {
		caller, given := args.Keywords.Delete("caller")
		if !given {
			caller = &py.Undefined{Hint: "no caller is defined"}
		}
		s.set("caller", caller)
	}
	if node.UsesKwargs {
		s.set("kwargs", args.Keywords.Copy())
	} else if args.Keywords.Len() > 0 {
		py.Raise("macro '%s' takes no keyword argument '%s'", node.Name, args.Keywords.Keys()[0])
	}
	extra := args.Positional[min(len(node.Parameters), len(args.Positional)):]
	if node.UsesVarargs {
		s.set("varargs", value.Tuple(slices.Clone(extra)))
	} else if len(extra) > 0 {
		py.Raise("macro '%s' takes not more than %d argument(s)", node.Name, len(node.Parameters))
	}
	return unset
}

func (f *frame) callBlock(node *syntax.CallBlock) {
	callee, args := f.eval(node.Call.Callee), f.arguments(&node.Call.Args)
	addKeyword(&args, "caller", f.newMacro(node.Caller))
	f.line = node.Start()
	f.writeResult(py.Print(f.Invoke(callee, args)), node.Start())
}
