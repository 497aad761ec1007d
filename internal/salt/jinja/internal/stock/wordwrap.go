package stock

import (
	"slices"
	"strings"
	"unicode"

	"kmaster/internal/salt/jinja/internal/py"
)

// wrapper breaks lines as Python's textwrap does.
type wrapper struct {
	width                        int
	breakLongWords, breakHyphens bool
}

func wordWrap(c py.Call, v py.Value) py.Value {
	w, newline := wrapper{79, true, true}, "\n"
	c.Bind("width?", &w.width, "break_long_words?", &w.breakLongWords, "wrapstring?", &newline, "break_on_hyphens?", &w.breakHyphens)
	if w.width < 1 {
		py.Raise("wordwrap: the width must be at least 1")
	}
	return py.Join(py.SplitLines(c.Text(v), false), newline, func(paragraph string) string {
		return py.Join(w.wrap(w.chunks([]rune(paragraph))), newline, func(line []rune) string { return string(line) })
	})
}

func isWordPart(c rune) bool { return c == '_' || unicode.IsLetter(c) || unicode.IsNumber(c) }
func isBlank(c rune) bool    { return c == ' ' || c == '\t' }

// chunks splits text wherever a line may end.
func (w wrapper) chunks(text []rune) [][]rune {
	var chunks [][]rune
	start := 0
	for i := 1; i <= len(text); i++ {
		if i == len(text) || isBlank(text[i]) != isBlank(text[i-1]) || w.breakHyphens && breaksAtHyphen(text, i) {
			chunks, start = append(chunks, text[start:i]), i
			py.CheckItems(len(chunks))
		}
	}
	return chunks
}

// breaksAtHyphen tells whether a line may end before text[i]: after the hyphen of a compound, or beside a dash.
func breaksAtHyphen(text []rune, i int) bool {
	at := func(i int) rune {
		if i < 0 || i >= len(text) {
			return ' '
		}
		return text[i]
	}
	letter := func(i int) bool { return isWordPart(at(i)) && !unicode.IsDigit(at(i)) }
	if (at(i-1) == '-') == (at(i) == '-') {
		return false
	}
	if at(i-1) == '-' && letter(i-2) && (letter(i-3) || at(i-3) == '-' && letter(i-4)) {
		return letter(i) && (letter(i+1) || at(i+1) == '-' && letter(i+2))
	}
	from, to := i, i
	for at(from-1) == '-' {
		from--
	}
	for at(to) == '-' {
		to++
	}
	return to-from >= 2 && isWordPart(at(to)) && (isWordPart(at(from-1)) || strings.ContainsRune(`!"'&.,?`, at(from-1)))
}

func (w wrapper) wrap(chunks [][]rune) (lines [][]rune) {
	blank := func(chunk []rune) bool { return len(chunk) == 0 || isBlank(chunk[0]) }
	for len(chunks) > 0 {
		if len(lines) > 0 && blank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := w.width
		for ; len(chunks) > 0 && len(chunks[0]) <= room; chunks = chunks[1:] {
			line, room = append(line, chunks[0]), room-len(chunks[0])
		}
		switch {
		case len(chunks) == 0 || len(chunks[0]) <= w.width:
		case w.breakLongWords:
			end := w.breakPoint(chunks[0][:room])
			line, chunks[0] = append(line, chunks[0][:end]), chunks[0][end:]
		case len(line) == 0:
			line, chunks = chunks[:1], chunks[1:]
		}
		if len(line) > 0 && blank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = append(lines, slices.Concat(line...))
			py.CheckItems(len(lines))
		}
	}
	return lines
}

// breakPoint tells how much to take of the part of a long word that fits.
func (w wrapper) breakPoint(fits []rune) int {
	for i := len(fits) - 1; w.breakHyphens && i > 0; i-- {
		if fits[i] == '-' {
			if slices.ContainsFunc(fits[:i], func(c rune) bool { return c != '-' }) {
				return i + 1
			}
			break
		}
	}
	return len(fits)
}
