package jinja

import (
	"sort"
	"strings"

	"kmaster/internal/diag"
	"kmaster/internal/value"
)

// maxSpans bounds the line map. Lines after that point at the last place it holds.
const maxSpans = 1 << 20

// Output is rendered text that knows where its lines came from.
type Output struct {
	Text string

	spans []span
}

// span tells the source of the text from offset up to the next span.
type span struct {
	offset   int
	template *Template
	line     int
	// literal text advances through the source line by line. The value of an expression stays on its line,
	// unless it was itself rendered, line for line, as inner.
	literal bool
	inner   *Output
}

// Source returns the place in a template that produced a line of the text. Lines count from 1.
func (o Output) Source(line int) diag.Pos {
	if len(o.spans) == 0 {
		return diag.Pos{}
	}
	rest := o.Text
	for ; line > 1; line-- {
		_, after, found := strings.Cut(rest, "\n")
		if !found || after == "" {
			break
		}
		rest = after
	}
	offset := len(o.Text) - len(strings.TrimLeft(rest, " \t"))
	from := o.spans[max(0, sort.Search(len(o.spans), func(i int) bool { return o.spans[i].offset > offset })-1)]
	lines := strings.Count(o.Text[min(from.offset, offset):offset], "\n")
	switch {
	case from.inner != nil:
		return from.inner.Source(lines + 1)
	case from.literal:
		return diag.Pos{File: from.template.origin, Line: from.line + lines}
	}
	return diag.Pos{File: from.template.origin, Line: from.line}
}

// Locate moves the problems in err, whose lines count in the text, to their places in the templates.
func (o Output) Locate(err error) error {
	var located diag.List
	for _, problem := range diag.From(err) {
		if problem.Line > 0 && len(o.spans) > 0 {
			problem.Pos = o.Source(problem.Line)
		}
		located = append(located, problem)
	}
	return located.Err()
}

// buffer builds an Output.
type buffer struct {
	text  strings.Builder
	spans []span
	// inked is set when the current line is known to hold more than blanks, so that its source is settled.
	inked bool
}

func (b *buffer) write(text string, from span) {
	if text == "" {
		return
	}
	value.CheckText(b.text.Len() + len(text))
	if (!b.inked || strings.Contains(text, "\n")) && len(b.spans) < maxSpans {
		from.offset = b.text.Len()
		if len(b.spans) == maxSpans-1 {
			from.literal, from.inner = false, nil
		}
		b.spans = append(b.spans, from)
		b.inked = strings.TrimLeft(text[strings.LastIndexByte(text, '\n')+1:], " \t") != ""
	}
	b.text.Grow(len(text))
	b.text.WriteString(text)
}

func (b *buffer) output() *Output { return &Output{Text: b.text.String(), spans: b.spans} }
