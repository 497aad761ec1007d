package jinja

import (
	"strings"

	"kmaster/internal/diag"
)

// Sources returns the Source of every line of the text, in one pass.
func (o Output) Sources() []diag.Pos { return o.sources(map[*Output][]diag.Pos{}) }

func (o Output) sources(inner map[*Output][]diag.Pos) []diag.Pos {
	if len(o.spans) == 0 {
		return nil
	}
	all := make([]diag.Pos, 0, strings.Count(o.Text, "\n")+1)
	at, start, within := 0, 0, 0 // the current span, the offset of the line, and the lines since the span began
	for line := range strings.Lines(o.Text) {
		ink := start + len(line) - len(strings.TrimLeft(line, " \t"))
		for at+1 < len(o.spans) && o.spans[at+1].offset <= ink {
			at++
			within = strings.Count(o.Text[o.spans[at].offset:ink], "\n")
		}
		from := o.spans[at]
		pos := diag.Pos{File: from.template.origin, Line: from.line}
		if from.inner != nil {
			if _, known := inner[from.inner]; !known {
				inner[from.inner] = from.inner.sources(inner)
			}
			if lines := inner[from.inner]; len(lines) > 0 {
				pos = lines[min(within, len(lines)-1)]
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
