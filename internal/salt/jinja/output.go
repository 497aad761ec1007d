package jinja

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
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

// LineMap holds, for each line of a rendered text, the place in a template that produced it.
type LineMap []diag.Pos

// At returns the place of a line, counted from 1. A line past the end has that of the last.
func (m LineMap) At(line int) diag.Pos {
	if len(m) == 0 {
		return diag.Pos{}
	}
	return m[min(max(line, 1), len(m))-1]
}

// LineMap works out where the text's lines came from.
func (o Output) LineMap() LineMap { return o.lineMap(map[*Output]LineMap{}) }

func (o Output) lineMap(inner map[*Output]LineMap) LineMap {
	if len(o.spans) == 0 {
		return nil
	}
	all := make(LineMap, 0, strings.Count(o.Text, "\n")+1)
	at, start, within := 0, 0, 0 // the current span, the offset of the line, and the lines since the span began
	for line := range strings.Lines(o.Text) {
		firstChar := start + len(line) - len(strings.TrimLeft(line, " \t"))
		for at+1 < len(o.spans) && o.spans[at+1].offset <= firstChar {
			at++
			within = strings.Count(o.Text[o.spans[at].offset:firstChar], "\n")
		}
		from := o.spans[at]
		pos := diag.Pos{File: from.template.origin, Line: from.line}
		if from.inner != nil {
			if _, known := inner[from.inner]; !known {
				inner[from.inner] = from.inner.lineMap(inner)
			}
			if lines := inner[from.inner]; len(lines) > 0 {
				pos = lines.At(within + 1)
			}
		} else if from.literal {
			pos.Line += within
		}
		all = append(all, pos)
		start += len(line)
		within++
	}
	return all
}

// Near returns the place that wrote the text at an offset. Unlike a LineMap it takes no memory, and it does not look into macros.
func (o Output) Near(offset int) diag.Pos {
	at, exact := slices.BinarySearchFunc(o.spans, offset, func(s span, offset int) int { return s.offset - offset })
	if !exact {
		at--
	}
	if at < 0 {
		return diag.Pos{}
	}
	from := o.spans[at]
	pos := diag.Pos{File: from.template.origin, Line: from.line}
	if from.literal {
		pos.Line += strings.Count(o.Text[from.offset:min(offset, len(o.Text))], "\n")
	}
	return pos
}

// locate moves the problems in err, whose lines count in the text, to their places in the templates.
func (o Output) locate(err error) error {
	var located diag.List
	lines := o.LineMap()
	for _, problem := range diag.From(err) {
		if problem.Line > 0 && len(lines) > 0 {
			problem.Pos = lines.At(problem.Line)
		}
		located = append(located, problem)
	}
	return located.Err()
}

// buffer builds an Output.
type buffer struct {
	text  strings.Builder
	spans []span
	// hasText is set when the current line is known to hold more than blanks, so that its source is settled.
	hasText bool
}

func (b *buffer) write(meter *budget.Meter, text string, from span) {
	if text == "" {
		return
	}
	value.CheckText(b.text.Len() + len(text))
	if (!b.hasText || strings.Contains(text, "\n")) && len(b.spans) < maxSpans {
		from.offset = b.text.Len()
		if len(b.spans) == maxSpans-1 {
			from.literal, from.inner = false, nil
		}
		grows := len(b.spans) == cap(b.spans)
		b.spans = append(b.spans, from)
		if grows {
			budget.Track(meter, &b.spans[0], cap(b.spans)*spanCost)
		}
		b.hasText = strings.TrimLeft(text[strings.LastIndexByte(text, '\n')+1:], " \t") != ""
	}
	if len(text) <= b.text.Cap()-b.text.Len() {
		b.text.WriteString(text)
		return
	}
	mark := meter.Mark()
	meter.Spend(2*b.text.Cap() + len(text))
	b.text.Grow(len(text))
	b.text.WriteString(text)
	meter.Rewind(mark)
	meter.Text(b.text.String(), b.text.Cap())
}

func (b *buffer) output() *Output { return &Output{Text: b.text.String(), spans: b.spans} }

// finish is output for a text that is kept.
func (b *buffer) finish(meter *budget.Meter) *Output {
	out := b.output()
	if meter != nil { // its line map may be asked for at any time
		meter.Text(out.Text, b.text.Cap()+strings.Count(out.Text, "\n")*lineCost)
	}
	return out
}
