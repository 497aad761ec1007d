package sls

import (
	"context"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
)

const (
	// MaxStates bounds the states of one node.
	MaxStates = 100_000
	// maxWork bounds the arguments and requisites that names, use, extend and *_in multiply.
	maxWork = 10_000_000
	// firstOrder is the number of the first state that has no order of its own.
	firstOrder = 10_000
)

// compiler holds what Salt calls the high state.
type compiler struct {
	declarations []*declaration // each file's own before those that it includes
	byID         map[string]*declaration
	bySLS        map[string][]*declaration
	byArgument   map[argumentKey][]*state // nil until it is needed
	excludes     excludes
	problems     diag.List
	work         int
}

// Compile renders the named SLS files and all that they include, and returns their states in order.
// Names may be globs. The error is a diag.List of every problem found, unless ctx ended.
func Compile(ctx context.Context, r *render.Renderer, names []string) ([]*Chunk, error) {
	l := load(ctx, r, names)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c := newCompiler(l)
	incomplete := len(c.problems) > 0
	for _, file := range l.rendered {
		incomplete = !c.declare(file) || incomplete
	}
	if len(c.declarations) > MaxStates {
		return nil, diag.List{tooManyStates(c.declarations[MaxStates].place)}
	}
	number(l.finished)
	// With a file missing, every reference into it would be reported as well.
	if !incomplete {
		for _, file := range l.rendered {
			c.extend(file.unit)
		}
	}
	c.verify()
	if !incomplete {
		c.rewriteRequisites()
	}
	if len(c.problems) > 0 {
		return nil, r.ScrubProblems(c.problems)
	}
	chunks := c.chunks()
	if len(c.problems) > 0 {
		return nil, r.ScrubProblems(c.problems)
	}
	return chunks, nil
}

func newCompiler(l *loader) *compiler {
	return &compiler{byID: map[string]*declaration{}, bySLS: map[string][]*declaration{}, problems: l.problems}
}

func (c *compiler) fail(at place, format string, args ...any) {
	c.problems = append(c.problems, at.problem(format, args...))
}

// spend counts work, and reports whether the compile may go on.
func (c *compiler) spend(at place, work int) bool {
	if c.work <= maxWork && c.work+work > maxWork {
		c.fail(at, "past the limit of %d arguments and requisites on one node", maxWork)
	}
	c.work += work
	return c.work <= maxWork
}

func tooManyStates(at place) diag.Problem {
	return at.problem("past the limit of %d states on one node", MaxStates)
}
