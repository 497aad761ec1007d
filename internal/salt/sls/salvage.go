package sls

import (
	"context"
	"maps"
	"regexp"
	"slices"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
)

var (
	includeBlock = regexp.MustCompile(`(?m)^include:[ \t\r]*\n((?:[ \t]*(?:-.*|#.*)?\r?\n)*)`)
	plainInclude = regexp.MustCompile(`(?m)^[ \t]*- +['"]?([\w.-]+)['"]?[ \t\r]*(?:#.*)?$`)
)

// Salvaged is what can be compiled of a tree that may be broken. It is for checking, and must never be applied.
type Salvaged struct {
	Chunks     []*Chunk
	Problems   diag.List
	Unreadable int      // how many of the first problems are from finding and rendering files
	Read       []string // the SLS files that were read whole
	Broken     []string // those that are missing, or of which states were lost; references into them fail too
}

// Salvage is Compile that carries on past every problem.
func Salvage(ctx context.Context, r *render.Renderer, names []string) Salvaged {
	l := load(ctx, r, names)
	l.followBroken(ctx)
	c := newCompiler(l)
	result := Salvaged{Unreadable: len(l.problems)}
	broken := maps.Clone(l.seen)
	for _, file := range l.rendered {
		if c.declare(file) {
			delete(broken, file.name)
			result.Read = append(result.Read, file.name)
		}
	}
	result.Broken = slices.Sorted(maps.Keys(broken))
	number(l.finished)
	for _, file := range l.rendered {
		c.extend(file.unit)
	}
	c.verify()
	c.rewriteRequisites()
	result.Chunks = c.chunks()
	result.Problems = c.problems
	return result
}

// followBroken loads the includes that files which did not render or parse spell out.
func (l *loader) followBroken(ctx context.Context) {
	done := map[string]bool{}
	for len(done) < len(l.seen) {
		for _, file := range l.rendered {
			if file.err == nil {
				done[file.name] = true
			}
		}
		for _, name := range slices.Sorted(maps.Keys(l.seen)) {
			if !done[name] {
				done[name] = true
				l.followIncludes(ctx, name)
			}
		}
		l.parsing.Wait()
	}
}

func (l *loader) followIncludes(ctx context.Context, name string) {
	file, err := l.r.FindSLS(name)
	if err != nil {
		return
	}
	text, _ := file.Text() // an unreadable file is among the problems already
	for _, item := range plainInclude.FindAllStringSubmatch(includeBlock.FindString(text), -1) {
		included, err := render.Absolute(item[1], file)
		if _, missing := l.r.FindSLS(included); err == nil && missing == nil {
			l.include(ctx, included, []string{name}, unplaced)
		}
	}
}
