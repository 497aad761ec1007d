package sls

import (
	"context"
	"runtime"
	"strings"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/cloudconfig"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// parsedFile is a unit before its states are read.
type parsedFile struct {
	*unit
	root codec.YAMLNode
	err  error
}

// loader renders files one at a time, in Salt's order, because a template may change the pillar for the next.
// Only the parsing of YAML, which takes most of the time, overlaps.
type loader struct {
	r        *render.Renderer
	seen     map[string]bool
	rendered []*parsedFile // each before the files that it includes
	finished []*unit       // each after them
	problems diag.List
	reported map[diag.Problem]bool
	parsing  sync.WaitGroup
	slots    chan struct{}
}

func load(ctx context.Context, r *render.Renderer, names []string) *loader {
	l := &loader{r: r, seen: map[string]bool{}, reported: map[diag.Problem]bool{}, slots: make(chan struct{}, runtime.GOMAXPROCS(0))}
	for _, name := range names {
		l.include(ctx, name, nil, unplaced)
	}
	l.parsing.Wait()
	return l
}

func unplaced(err error) diag.Problem { return diag.At(diag.Pos{}, "%w", err) }

// include loads the files that pattern names. blame places an error where the pattern is written.
func (l *loader) include(ctx context.Context, pattern string, from []string, blame func(error) diag.Problem) {
	names, err := l.r.MatchSLS(pattern)
	if err != nil {
		l.problems = append(l.problems, blame(err))
		return
	}
	for _, name := range names {
		if l.seen[name] || ctx.Err() != nil {
			continue
		}
		l.seen[name] = true
		if file, err := l.r.FindSLS(name); err != nil {
			l.problems = append(l.problems, blame(err))
		} else {
			l.file(ctx, &unit{name: name, includedFrom: from}, file)
		}
	}
}

func (l *loader) file(ctx context.Context, u *unit, file tree.File) {
	var err error
	u.source, err = l.r.SLS(ctx, u.name, file, nil)
	if err != nil {
		// A broken map.jinja fails every file that imports it in the same way.
		for _, problem := range diag.From(err) {
			if !l.reported[problem] {
				l.reported[problem] = true
				l.problems = append(l.problems, problem)
			}
		}
		return
	}
	parsed := &parsedFile{unit: u}
	l.rendered = append(l.rendered, parsed)
	parse := func() { parsed.root, parsed.err = u.source.Parse(codec.ParseOptions{Ordered: true}) }
	switch {
	case u.source.CloudConfig:
		parsed.root, parsed.err = cloudconfig.Translate(u.name, file.Origin, u.source.Text)
	case mayInclude(u.source.Text):
		parse()
		for _, entry := range parsed.root.Children {
			if entry.Key == "include" {
				l.includes(ctx, u, file, entry)
			}
		}
	default:
		l.slots <- struct{}{}
		l.parsing.Go(func() {
			parse()
			<-l.slots
		})
	}
	l.finished = append(l.finished, u)
}

// mayInclude is false only for text that cannot have the key include, even spelt with a tag, an escape, or an escaped
// line break between two of its letters.
func mayInclude(text string) bool {
	if strings.Contains(text, "include") || strings.Contains(text, "!!") {
		return true
	}
	for {
		before, after, _ := strings.Cut(text, `\`)
		if after == "" {
			return false
		}
		inWord := before != "" && strings.ContainsAny(before[len(before)-1:], "include")
		if strings.ContainsAny(after[:1], "xuU") || inWord && (after[0] == '\n' || after[0] == '\r') {
			return true
		}
		text = after
	}
}

func (l *loader) includes(ctx context.Context, u *unit, file tree.File, list codec.YAMLNode) {
	fail := func(line int, format string, args ...any) {
		l.problems = append(l.problems, u.source.Problem(line, format, args...))
	}
	if !list.IsList() {
		fail(list.Line, "include must be a list of SLS names")
		return
	}
	if len(u.includedFrom) >= value.MaxDepth {
		fail(list.Line, "includes are past the nesting limit of %d", value.MaxDepth)
		return
	}
	from := append([]string{u.name}, u.includedFrom...)
	for _, item := range list.Children {
		if item.IsMapping() && len(item.Children) == 1 {
			item = item.Children[0]
			if item.Key != "base" && !item.IsMapping() {
				fail(item.Line, "%w", diag.OtherEnvironment(value.Str(item.Key)))
				continue
			}
		}
		name, ok := item.Value.(string)
		if !ok {
			fail(item.Line, "an include must be the name of an SLS, not %s", value.TypeName(item.Value))
			continue
		}
		blame := func(err error) diag.Problem { return u.source.Problem(item.Line, "%w", err) }
		if name, err := render.Absolute(name, file); err != nil {
			l.problems = append(l.problems, blame(err))
		} else {
			l.include(ctx, name, from, blame)
		}
	}
}
