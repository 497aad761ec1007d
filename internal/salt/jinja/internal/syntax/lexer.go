package syntax

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

type kind uint8

const (
	kindEOF kind = iota
	kindText
	kindTagStart
	kindTagEnd
	kindPrintStart
	kindPrintEnd
	kindName
	kindOperator
	kindString
	kindNumber
)

type token struct {
	kind  kind
	text  string
	value value.Value
	line  int
}

func (t token) String() string {
	switch t.kind {
	case kindEOF:
		return "the end of the template"
	case kindString:
		return "a string"
	}
	return "'" + t.text + "'"
}

var (
	rawStart = regexp.MustCompile(`^\s*raw\s*(-?)%\}`)
	rawEnd   = regexp.MustCompile(`\{%([-+]?)\s*endraw\s*([-+]?)%\}`)
)

// lexer yields the tokens of a source, one at a time.
type lexer struct {
	source, rest string
	line         int
	// closer ends the tag that is open, if one is; brackets are those open within it.
	closer   string
	brackets []byte
}

func (l *lexer) advance(size int) string {
	taken := l.rest[:size]
	l.line += strings.Count(taken, "\n")
	l.rest = l.rest[size:]
	return taken
}

func (l *lexer) take(kind kind, size int) token {
	line := l.line
	return token{kind: kind, text: l.advance(size), line: line}
}

func (l *lexer) skipSpace() { l.advance(len(l.rest) - len(strings.TrimLeftFunc(l.rest, py.IsSpace))) }

func (l *lexer) next() token {
	for l.rest != "" {
		if l.closer != "" {
			return l.inTag()
		}
		if t, ok := l.betweenTags(); ok {
			return t
		}
	}
	return token{line: l.line}
}

// markupAt returns the offset of the first tag or comment in text, or its length.
func markupAt(text string) int {
	for at := 0; ; at++ {
		brace := strings.IndexByte(text[at:], '{')
		at += brace
		if brace < 0 || at+1 == len(text) {
			return len(text)
		}
		if c := text[at+1]; c == '{' || c == '%' || c == '#' {
			return at
		}
	}
}

// betweenTags reads text or the start of a tag. After a comment it has no token.
func (l *lexer) betweenTags() (token, bool) {
	if at := markupAt(l.rest); at > 0 {
		t := l.take(kindText, at)
		if len(l.rest) > 2 && l.rest[2] == '-' {
			t.text = strings.TrimRightFunc(t.text, py.IsSpace)
		}
		return t, t.text != ""
	}
	t := l.take(kindTagStart, 2)
	if strings.HasPrefix(l.rest, "-") || strings.HasPrefix(l.rest, "+") {
		l.advance(1)
	}
	switch {
	case t.text == "{#":
		l.comment()
		return t, false
	case t.text == "{{":
		t.kind, l.closer = kindPrintStart, "}}"
	case strings.HasPrefix(strings.TrimLeftFunc(l.rest, py.IsSpace), "raw") && rawStart.MatchString(l.rest):
		return l.raw(), true
	default:
		l.closer = "%}"
	}
	return t, true
}

func (l *lexer) comment() {
	end := strings.Index(l.rest, "#}")
	if end < 0 {
		fail(l.line, "missing end of comment tag")
	}
	if strings.HasSuffix(l.advance(end+2), "-#}") {
		l.skipSpace()
	}
}

func (l *lexer) raw() token {
	line, start := l.line, rawStart.FindStringSubmatch(l.rest)
	l.advance(len(start[0]))
	if start[1] == "-" {
		l.skipSpace()
	}
	end := rawEnd.FindStringSubmatch(l.rest)
	if end == nil {
		fail(line, "missing end of raw directive")
	}
	t := l.take(kindText, strings.Index(l.rest, end[0]))
	l.advance(len(end[0]))
	if end[1] == "-" {
		t.text = strings.TrimRightFunc(t.text, py.IsSpace)
	}
	if end[2] == "-" {
		l.skipSpace()
	}
	return t
}

func (l *lexer) inTag() token {
	l.skipSpace()
	if l.rest == "" {
		return token{line: l.line}
	}
	if t, ok := l.tagEnd(); ok {
		return t
	}
	switch c, _ := utf8.DecodeRuneInString(l.rest); {
	case c == '\'' || c == '"':
		return l.quoted()
	case c >= '0' && c <= '9':
		return l.number()
	case c == '_' || unicode.IsLetter(c):
		after := strings.TrimLeftFunc(l.rest, func(c rune) bool {
			return c == '_' || unicode.IsLetter(c) || unicode.IsDigit(c) || unicode.IsMark(c)
		})
		return l.take(kindName, len(l.rest)-len(after))
	}
	return l.operator()
}

func (l *lexer) tagEnd() (token, bool) {
	sign := 0
	if l.rest[0] == '-' || l.rest[0] == '+' && l.closer == "%}" {
		sign = 1
	}
	if len(l.brackets) > 0 || !strings.HasPrefix(l.rest[sign:], l.closer) {
		return token{}, false
	}
	t := l.take(kindTagEnd, sign+2)
	if l.closer == "}}" {
		t.kind = kindPrintEnd
	}
	l.closer = ""
	if t.text[0] == '-' {
		l.skipSpace()
	}
	return t, true
}

func (l *lexer) operator() token {
	switch l.rest[:min(2, len(l.rest))] {
	case "//", "**", "==", "!=", "<=", ">=":
		return l.take(kindOperator, 2)
	}
	switch c := l.rest[0]; c {
	case '(', '[', '{':
		l.brackets = append(l.brackets, ")]}"[strings.IndexByte("([{", c)])
	case ')', ']', '}':
		last := len(l.brackets) - 1
		if last < 0 {
			fail(l.line, "unexpected '%c'", c)
		}
		if l.brackets[last] != c {
			fail(l.line, "unexpected '%c', expected '%c'", c, l.brackets[last])
		}
		l.brackets = l.brackets[:last]
	case '+', '-', '*', '/', '%', '~', '<', '>', '=', '.', ':', '|', ',', ';':
	default:
		char, _ := utf8.DecodeRuneInString(l.rest)
		fail(l.line, "unexpected character %q", char)
	}
	return l.take(kindOperator, 1)
}
