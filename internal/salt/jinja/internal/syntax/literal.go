package syntax

import (
	"regexp"
	"strconv"
	"strings"
)

var (
	floatLiteral   = regexp.MustCompile(`^(?i)\d(?:_?\d)*(?:(?:\.\d(?:_?\d)*)?e[+-]?\d(?:_?\d)*|\.\d(?:_?\d)*)`)
	integerLiteral = regexp.MustCompile(`^(?i)(?:0b(?:_?[01])+|0o(?:_?[0-7])+|0x(?:_?[\da-f])+|[1-9](?:_?\d)*|0(?:_?0)*)`)
	stringEscape   = regexp.MustCompile(`(?s)\\(?:[0-7]{1,3}|x[[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|.)`)
)

func (l *lexer) number() token {
	// In list.0.1 the digits are two indexes.
	afterDot := l.source[len(l.source)-len(l.rest)-1] == '.'
	if text := floatLiteral.FindString(l.rest); text != "" && !afterDot {
		t := l.take(kindNumber, len(text))
		t.value, _ = strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // Too large is infinite, as in Python.
		return t
	}
	t := l.take(kindNumber, len(integerLiteral.FindString(l.rest)))
	number, err := strconv.ParseInt(t.text, 0, 64)
	if err != nil {
		fail(t.line, "an integer is past the limit of 64 bits")
	}
	t.value = int(number)
	return t
}

func (l *lexer) quoted() token {
	for i := 1; i < len(l.rest); i++ {
		switch l.rest[i] {
		case '\\':
			i++
		case l.rest[0]:
			t := l.take(kindString, i+1)
			t.text = t.text[1:i]
			if strings.Contains(t.text, `\`) {
				t.text = stringEscape.ReplaceAllStringFunc(t.text, func(escape string) string { return unescape(escape, t.line) })
			}
			return t
		}
	}
	panic(problem(l.line, "a string is never closed"))
}

func unescape(escape string, line int) string {
	digits, base := escape[1:], 8
	switch c := escape[1]; {
	case c == '\n':
		return ""
	case c == 'N':
		fail(line, `the escape \N{name} is not supported`)
	case c == 'x' || c == 'u' || c == 'U':
		digits, base = escape[2:], 16
	case c < '0' || c > '7':
		if at := strings.IndexByte(`abfnrtv\'"`, c); at >= 0 {
			return "\a\b\f\n\r\t\v\\'\""[at : at+1]
		}
		return escape
	}
	code, err := strconv.ParseInt(digits, base, 32)
	if err != nil {
		fail(line, "bad escape %s in a string", escape)
	}
	return string(rune(code))
}
