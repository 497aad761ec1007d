package render

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/signature"
	"kmaster/internal/salt/value"
)

// function is a template function that needs only the tree, the grains and the pillar.
type function func(ctx context.Context, args jinja.Args) (value.Value, error)

func (r *Renderer) pure() map[string]function {
	if r.functions == nil {
		r.functions = map[string]function{}
		for _, group := range []map[string]function{
			r.lookupFunctions(), r.matchFunctions(), r.treeFunctions(), r.versionFunctions(),
			mergeFunctions(), networkFunctions(),
		} {
			maps.Copy(r.functions, group)
		}
		for _, group := range []map[string]function{textFunctions(), r.randomFunctions()} {
			for name, f := range group {
				r.functions[name] = r.guardText(name, f)
			}
		}
	}
	return r.functions
}

// bound returns a function that first checks its arguments against the signature.
func bound(name string, f function) function {
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		args, err := signature.Of(name).Bind(args)
		if err != nil {
			return nil, err
		}
		return f(ctx, args)
	}
}

// PureFunctions returns the sorted names of the functions that need no host.
func PureFunctions() []string { return slices.Sorted(maps.Keys(new(Renderer).pure())) }

// IsPure reports whether a function needs no host.
func IsPure(name string) bool { return new(Renderer).pure()[name] != nil }

// Call calls any function of the salt object, here or on the host.
func (r *Renderer) Call(ctx context.Context, call Call) (result value.Value, err error) {
	defer value.CatchLimit(&err)
	f, err := r.find(call.Function)
	if err != nil {
		return nil, err
	}
	if f == nil {
		return nil, r.unknownFunction(call.Function)
	}
	// Some functions change their arguments, which here belong to a compiled state.
	args := value.DeepCopy(value.NewList(call.Args...)).(*value.List)
	return f(ctx, jinja.Args{Positional: args.Items, Keywords: value.DeepCopy(call.Kwargs.Copy()).(*value.Dict)})
}

// Has reports whether the salt object has a function.
func (r *Renderer) Has(function string) (bool, error) {
	f, err := r.find(function)
	return f != nil, err
}

// find returns the function called name, or nil if there is none.
func (r *Renderer) find(name string) (function, error) {
	if f, ok := r.pure()[name]; ok {
		return bound(name, f), nil
	}
	if r.node.Host == nil {
		return nil, nil
	}
	ok, err := r.node.Host.Has(name)
	if err != nil {
		return nil, fmt.Errorf("%w%s", err, r.functionHint(name))
	}
	if !ok {
		return nil, nil
	}
	return func(ctx context.Context, args jinja.Args) (value.Value, error) {
		plain, err := jinja.Plain(value.NewList(value.NewList(args.Positional...), args.Keywords.Copy()))
		if err != nil {
			return nil, err
		}
		parts := plain.(*value.List).Items
		return r.node.Host.Call(ctx, Call{name, parts[0].(*value.List).Items, parts[1].(*value.Dict)})
	}, nil
}

func (r *Renderer) unknownFunction(name string) error {
	cause := "is not supported"
	if r.node.Host == nil {
		cause = "is not available in top and pillar files, which cannot reach a node, a program or the network"
	}
	return diag.Errorf(diag.UnsupportedFunction, name, "the function %s %s%s", name, cause, r.functionHint(name))
}

func (r *Renderer) functionHint(name string) string {
	if custom, _ := r.files.Under("_modules"); len(custom) > 0 {
		return "; the custom Python modules in _modules are not run"
	}
	return suggest.Hint(name, PureFunctions())
}

// saltObject is `salt` in a template or, with a module, the `salt.pillar` of salt.pillar.get.
type saltObject struct {
	r      *Renderer
	module string // with its dot
}

func (*saltObject) TypeName() string { return "salt" }

func (s *saltObject) Repr() string { return "<salt functions>" }

func (s *saltObject) Contains(name string) (bool, error) {
	f, err := s.r.find(s.module + name)
	return f != nil, err
}

func (s *saltObject) Member(name string) (value.Value, bool, error) {
	if s.module == "" && name == "get" {
		return &jinja.Func{Name: "salt.get", Call: s.get}, true, nil
	}
	if s.module == "" && !strings.Contains(name, ".") {
		return &saltObject{s.r, name + "."}, true, nil
	}
	f, err := s.r.find(s.module + name)
	if f == nil {
		s.r.missing = s.module + name
		return nil, false, err
	}
	return &jinja.Func{Name: s.module + name, Call: f}, true, nil
}

func (s *saltObject) get(_ context.Context, args jinja.Args) (value.Value, error) {
	var name string
	var fallback value.Value
	if err := args.Unpack("key", &name, "default?", &fallback); err != nil {
		return nil, err
	}
	f, err := s.r.find(name)
	if f == nil {
		return fallback, err
	}
	return &jinja.Func{Name: name, Call: f}, nil
}
