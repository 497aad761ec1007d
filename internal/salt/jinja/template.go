package jinja

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"unicode/utf8"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/syntax"
)

// Template is a parsed template.
type Template struct {
	origin string
	tree   *syntax.Tree
	// endsInNewline tells that the source had a final newline. Jinja drops it; Salt adds it back to the main file.
	endsInNewline bool
	// static is the output of a source without markup.
	static *Output
	size   int
}

// Size returns the bytes that the template takes, as far as a meter has counted them.
func (t *Template) Size() int { return t.size }

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// Parse parses a template, which must be UTF-8. The origin names it in errors and in the line map.
func Parse(origin, source string) (*Template, error) { return ParseWithin(nil, origin, source) }

// ParseWithin is Parse within the budget of an evaluation.
func ParseWithin(meter *budget.Meter, origin, source string) (*Template, error) {
	source = strings.TrimPrefix(source, "\ufeff")
	if strings.Contains(source, "\r") {
		source = newlines.Replace(source)
	}
	if !utf8.ValidString(source) {
		return nil, diag.At(diag.Pos{File: origin, Line: firstInvalidLine(source)}, "a template must be UTF-8 text")
	}
	body, endsInNewline := strings.CutSuffix(source, "\n")
	mark := meter.Mark()
	tree, err := syntax.Parse(meter, origin, body, builtins())
	size := meter.Mark() - mark + len(source)
	meter.Rewind(mark)
	if err != nil {
		return nil, err
	}
	t := &Template{origin: origin, tree: tree, endsInNewline: endsInNewline, size: size}
	budget.Track(meter, t, size)
	if len(tree.Body) == 1 {
		if text, ok := tree.Body[0].(*syntax.Text); ok && len(text.Text) == len(body) {
			t.static = &Output{Text: source, spans: []span{{template: t, line: 1, literal: true}}}
		}
	}
	return t, nil
}

func firstInvalidLine(source string) int {
	number := 1
	for line := range strings.Lines(source) {
		if !utf8.ValidString(line) {
			break
		}
		number++
	}
	return number
}

// Render runs a template.
func (env Env) Render(ctx context.Context, file File) (output Output, err error) {
	if err := ctx.Err(); err != nil {
		return Output{}, err
	}
	if file.Template.static != nil {
		return *file.Template.static, nil
	}
	r := &render{env: env, library: builtins(), template: file.Template, coverage: coverageOf(ctx), unknowns: UnknownsOf(ctx)}
	defer r.watch(ctx)()
	defer r.meter.Follow(r.meter.Follow(r.pos))
	defer func() {
		// A master renders other people's templates, and must survive a bug in this package.
		switch caught := recover().(type) {
		case nil:
		case runtime.Error:
			err = diag.At(r.pos(), "internal error: %v", caught)
		default:
			panic(caught)
		}
	}()
	var out buffer
	if err := py.Try(func() { r.run(&file, &scope{fixed: file.Vars}, &out) }); err != nil {
		return Output{}, r.locate(err)
	}
	if file.Template.endsInNewline {
		out.text.WriteByte('\n')
	}
	if r.meter != nil {
		r.meter.At(out.output().Near(out.text.Len() / 2))
	}
	return *out.finish(r.meter), nil
}

// locate gives err the position at which the render stopped, unless it has one.
func (r *render) locate(err error) error {
	if cause := r.ctx.Err(); cause != nil && errors.Is(err, cause) {
		return cause
	}
	if problems := diag.From(err); problems[0].File != "" {
		if len(problems) == 1 {
			return problems[0]
		}
		return problems
	}
	return diag.At(r.pos(), "%w", err)
}
