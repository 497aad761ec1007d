package render

import (
	"context"
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/value"
)

// Python runs a tree's own Python. Only a node has one.
type Python interface {
	// Has reports whether Python answers a function: the tree defines it, or only an installed Salt has it.
	Has(function string) (bool, error)
	// WhyMissing says why Has was false although a module of that name exists, or returns "".
	WhyMissing(function string) string
	// Call may change the lists and mappings among the arguments.
	Call(ctx context.Context, call Call) (value.Value, error)
	// Render runs a file's text with some variables, and returns what its run() does.
	Render(ctx context.Context, origin, text string, vars *value.Dict) (value.Value, error)
}

// InPython reports whether Python answers a function.
func (r *Renderer) InPython(function string) (bool, error) {
	if r.node.Python == nil {
		return false, nil
	}
	return r.node.Python.Has(function)
}

// Opts returns what templates see as opts.
func (r *Renderer) Opts() *value.Dict { return r.opts }

// PythonTemplate renders a template of the engine py, whose run() returns the text.
func (r *Renderer) PythonTemplate(ctx context.Context, origin, text string, vars *value.Dict) (string, error) {
	answer, err := r.runPython(ctx, origin, text, vars)
	rendered, isText := value.AsString(answer)
	if err == nil && !isText {
		err = diag.At(diag.Pos{File: origin}, "run() must return a text, and returned a value of type %s", value.TypeName(answer))
	}
	return rendered, err
}

// expandPython runs the last stage of a pipeline that ends in py.
func (r *Renderer) expandPython(ctx context.Context, source *Source, vars *value.Dict) (_ *Source, err error) {
	defer value.CatchLimit(&err)
	before, all := r.SecretReads(), vars.Copy()
	if name, isSLS := all.Lookup("sls"); isSLS {
		all.Set("__sls__", name)
	}
	if source.data, err = r.runPython(ctx, source.Origin, source.Text, all); err != nil {
		return nil, err
	}
	source.Text, source.lines, source.near = value.Repr(source.data), nil, nil
	source.Sensitive = source.Sensitive || r.SecretReads() > before
	return source, nil
}

func (r *Renderer) runPython(ctx context.Context, origin, text string, vars *value.Dict) (value.Value, error) {
	if err := r.refusePython(origin); err != nil {
		return nil, err
	}
	before := r.SecretReads()
	if vars != nil {
		vars = r.secretReads.Copy(vars).(*value.Dict)
	}
	answer, err := r.node.Python.Render(ctx, origin, strings.TrimPrefix(text, "\ufeff"), vars)
	switch {
	case err == nil || ctx.Err() != nil:
		return answer, err
	case !strings.HasPrefix(err.Error(), origin+":"):
		err = diag.At(diag.Pos{File: origin}, "%w", err)
	}
	return nil, r.explain(err, r.SecretReads() > before, false)
}

func (r *Renderer) refusePython(origin string) error {
	at := diag.Pos{File: origin, Line: 1}
	switch {
	case r.node.Python != nil:
		return nil
	case r.node.Host != nil:
		return diag.At(at, "this file is Python, which only a node can run").Of(diag.Unanswered, "py")
	}
	return diag.At(at, `the renderer "py" is not supported here: no code runs in the pillar, a top file or a workflow. `+
		"Write this file in Jinja, or compute its data before the upload").Of(diag.UnsupportedRenderer, "py")
}

// callPython lets the template see what the function has changed in its arguments, as in Salt.
func (r *Renderer) callPython(ctx context.Context, name string, args jinja.Args) (value.Value, error) {
	call, err := plainCall(name, args)
	if err != nil {
		return nil, err
	}
	answer, err := r.node.Python.Call(ctx, call)
	if err != nil {
		return nil, &jinja.FuncError{Name: name, Err: err}
	}
	now := slices.Concat(call.Args, call.Kwargs.Values())
	for i, given := range slices.Concat(args.Positional, args.Keywords.Values()) {
		if !value.Equal(given, now[i]) {
			value.Adopt(given, now[i])
		}
	}
	return answer, nil
}
