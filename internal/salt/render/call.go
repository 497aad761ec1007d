package render

import (
	"context"

	"kmaster/internal/base/diag"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// Call is a call of a function such as user.info. Kwargs may be nil.
type Call struct {
	Function string
	Args     []value.Value
	Kwargs   *value.Dict
}

// Host answers the functions that depend on more than the tree, the grains and the pillar.
type Host interface {
	// Call returns a value that the template may change.
	Call(ctx context.Context, call Call) (value.Value, error)
	// Has reports whether a function exists. For one that lacks its program, the error is a NotInstalledError.
	Has(function string) (bool, error)
}

// Call calls any function of the salt object, here or on the host.
func (r *Renderer) Call(ctx context.Context, call Call) (value.Value, error) {
	return r.callFound(ctx, call, r.find)
}

// CallOwn is Call for kmaster's own function, even if the tree's Python overrides it.
func (r *Renderer) CallOwn(ctx context.Context, call Call) (value.Value, error) {
	return r.callFound(ctx, call, r.findOwn)
}

func (r *Renderer) callFound(ctx context.Context, call Call, find func(string) (*jinja.Func, error)) (result value.Value, err error) {
	defer value.CatchLimit(&err)
	f, err := find(call.Function)
	if err != nil {
		return nil, err
	}
	if f == nil {
		return nil, r.UnknownFunction(call.Function)
	}
	// Some functions change their arguments, which here belong to a compiled state.
	args := value.DeepCopy(value.NewList(call.Args...)).(*value.List)
	return f.Call(ctx, jinja.Args{Positional: args.Items, Keywords: value.DeepCopy(call.Kwargs.Copy()).(*value.Dict)})
}

// Has reports whether the salt object has a function.
func (r *Renderer) Has(function string) (bool, error) {
	f, err := r.find(function)
	return f != nil, err
}

// find returns the function called name, or nil if there is none.
func (r *Renderer) find(name string) (*jinja.Func, error) {
	switch inPython, err := r.InPython(name); {
	case err != nil:
		return nil, err
	case inPython:
		return &jinja.Func{Name: name, Call: func(ctx context.Context, args jinja.Args) (value.Value, error) {
			return r.callPython(ctx, name, args)
		}}, nil
	}
	return r.findOwn(name)
}

func (r *Renderer) findOwn(name string) (*jinja.Func, error) {
	if d := funcs.PureFunctions().Lookup(name); d != nil {
		return &jinja.Func{Name: name, Cost: d.Cost, Call: func(ctx context.Context, args jinja.Args) (value.Value, error) {
			return r.callPure(ctx, d, args)
		}}, nil
	}
	if r.node.Host == nil {
		return nil, nil
	}
	ok, err := r.node.Host.Has(name)
	if isNotInstalled(err) {
		return nil, err
	}
	if err != nil {
		return nil, r.withFunctionHint(err, name)
	}
	if !ok {
		return nil, nil
	}
	return &jinja.Func{Name: name, Call: func(ctx context.Context, args jinja.Args) (value.Value, error) {
		return r.callHost(ctx, name, args)
	}}, nil
}

func (r *Renderer) callPure(ctx context.Context, d *funcs.Definition, args jinja.Args) (value.Value, error) {
	given, err := d.Signature().Match(args.Positional, args.Keywords)
	if err != nil {
		return nil, err
	}
	if r.partial != nil {
		if input := r.partial.Dependence(d, given); input != "" {
			return nil, jinja.UnknownError(input)
		}
	}
	if answer := r.answerForStandIn(d, given); answer != nil {
		return answer, nil
	}
	bound, err := d.Fill(given)
	if err != nil {
		return nil, err
	}
	answer, err := r.evaluate(ctx, bound.(funcs.Evaluator))
	if err == nil && d.Transforms && r.ofPillar {
		positional, keywords := given.Used()
		err = refuseUseOfCiphertext("it", answer, append(positional, keywords.Values()...)...)
	}
	return answer, err
}

func (r *Renderer) evaluate(ctx context.Context, f funcs.Evaluator) (value.Value, error) {
	if r.partial != nil {
		return r.partial.Evaluate(ctx, f)
	}
	return f.Evaluate(ctx, &r.env)
}

func (r *Renderer) callHost(ctx context.Context, name string, args jinja.Args) (value.Value, error) {
	call, err := plainCall(name, args)
	if err != nil {
		return nil, err
	}
	return r.node.Host.Call(ctx, call)
}

// plainCall returns a call with a copy of the arguments, which must be data.
func plainCall(name string, args jinja.Args) (Call, error) {
	plain, err := jinja.Plain(value.NewList(value.NewList(args.Positional...), args.Keywords.Copy()))
	if err != nil {
		return Call{}, err
	}
	parts := plain.(*value.List).Items
	return Call{name, parts[0].(*value.List).Items, parts[1].(*value.Dict)}, nil
}

// UnknownFunction returns the error for a function that the salt object lacks.
func (r *Renderer) UnknownFunction(name string) error {
	if _, err := r.find(name); isNotInstalled(err) {
		return err
	}
	if r.node.Python != nil {
		if why := r.node.Python.WhyMissing(name); why != "" {
			return diag.Errorf(diag.UnsupportedFunction, name, "the function %s is not available: %s", name, why)
		}
	}
	cause := "is not supported"
	if r.node.Host == nil {
		cause = "is not available in top and pillar files, which cannot reach a node, a program or the network"
	}
	return r.withFunctionHint(diag.Errorf(diag.UnsupportedFunction, name, "the function %s %s", name, cause), name)
}

func (r *Renderer) withFunctionHint(err error, name string) error {
	class := diag.ClassOf(err)
	return diag.Errorf(class.Kind, class.Subject, "%w%s", err, suggest.DidYouMean(name, funcs.PureFunctions().Names()))
}
