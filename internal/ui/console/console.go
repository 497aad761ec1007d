// Package console writes for people at a terminal: colour where it is wanted, and users' text kept as text.
package console

import (
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// IsTerminal reports whether stream, a reader or a writer, is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Size returns the columns and rows of stream. It returns false unless that is a terminal whose cursor can move.
func Size(stream any) (columns, rows int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0, false
	}
	columns, rows, err := term.GetSize(int(file.Fd()))
	return columns, rows, err == nil && columns > 0 && rows > 0
}

// Text spells out, as escapes, whatever in text could move the cursor, recolour the screen or reorder a line.
// Line feeds and tabs stay.
func Text(text string) string { return escape(text, "\n\t") }

// Line is Text for a name or a table cell, which must also stay on its line.
func Line(text string) string { return escape(text, "") }

func escape(text, keep string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) {
		return text
	}
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		isControl := unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
		if invalid || isControl && !strings.ContainsRune(keep, r) {
			out.WriteString(strings.Trim(strconv.QuoteToASCII(text[:size]), `"`))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

// Style is a colour or a weight that every terminal has.
type Style string

// The styles. Their values are SGR parameters.
const (
	Plain   Style = ""
	Bold    Style = "1"
	Faint   Style = "2"
	Red     Style = "31"
	Green   Style = "32"
	Yellow  Style = "33"
	Magenta Style = "35"
	Cyan    Style = "36"
)

// Painter applies styles. Its zero value leaves text plain.
type Painter struct{ Colour bool }

// PainterFor colours what is written to stream if that is a terminal and NO_COLOR is not set.
func PainterFor(stream any) Painter {
	return Painter{Colour: IsTerminal(stream) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// Paint returns text in the given style.
func (p Painter) Paint(style Style, text string) string {
	if !p.Colour || style == Plain || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}

// Count returns "1 node" or "3 nodes".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// LocalTime returns a date and a time of day in the user's time zone.
func LocalTime(t time.Time) string { return t.Local().Format(time.DateTime) }
