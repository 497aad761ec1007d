package codec

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

// notText matches what YAML 1.1 reads as something other than a string.
var notText = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`[yY]es|YES|[nN]o|NO|true|True|TRUE|false|False|FALSE|[oO]n|ON|[oO]ff|OFF|~|[nN]ull|NULL|<<|=|`,
	`[-+]?(?:0b[01_]+|0[0-7_]*|0x[0-9a-fA-F_]+|[1-9][0-9_]*(?::[0-5]?[0-9])*)`,
	`(?:[-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)(?:[eE][-+][0-9]+)?`,
	`[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+\.[0-9_]*|[-+]?\.(?:[iI]nf|INF)|\.(?:nan|NaN|NAN)`,
	`\d{4}-\d\d-\d\d|\d{4}-\d\d?-\d\d?(?:[Tt]|[ \t]+)\d\d?:\d\d:\d\d(?:\.\d*)?(?:[ \t]*(?:Z|[-+]\d\d?(?::\d\d)?))?`,
}, "|") + `)$`)

func isBreak(c rune) bool { return c == '\n' || c == '\r' || c == 0x85 || c == 0x2028 || c == 0x2029 }

// isPrintable is libyaml's test, which leaves out tabs and everything past the basic plane.
func isPrintable(c rune) bool {
	return c == '\n' || c >= ' ' && c <= '~' || c >= 0xa0 && c <= 0xfffd && c != 0xfeff
}

func (e *emitter) scalar(v value.Value, simpleKey bool) {
	text, isText := value.AsString(v)
	if !isText {
		literal, ok := YAMLLiteral(v)
		if !ok {
			literal = "NULL"
		}
		e.mark(literal, true)
		return
	}
	switch {
	case !utf8.ValidString(text):
		e.binary(text, simpleKey)
	case e.ASCII && strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII }):
		e.doubleQuoted(text, !simpleKey, isPrintableASCII)
	case needsEscapes(text):
		e.doubleQuoted(text, !simpleKey, isPrintable)
	case canBePlain(text, e.flowLevel > 0):
		e.mark("", true)
		e.folded(text, !simpleKey)
	default:
		e.singleQuoted(text, !simpleKey)
	}
}

func isPrintableASCII(c rune) bool { return c >= ' ' && c < unicode.MaxASCII }

func (e *emitter) binary(data string, simpleKey bool) {
	const lineLength = 76
	text := base64.StdEncoding.EncodeToString([]byte(data))
	if e.flowLevel > 0 || simpleKey {
		e.mark(`!!binary "`+text+`"`, true)
		return
	}
	e.mark("!!binary |", true)
	for at := 0; at < len(text); at += lineLength {
		e.newline()
		e.mark(text[at:min(at+lineLength, len(text))], false)
	}
}

func needsEscapes(text string) bool {
	var previous rune
	for _, c := range text {
		if !isPrintable(c) || c == ' ' && isBreak(previous) || previous == ' ' && isBreak(c) {
			return true
		}
		previous = c
	}
	return false
}

func canBePlain(text string, inFlow bool) bool {
	padded := text + " "
	for _, start := range []string{"---", "...", "- ", "? "} {
		if strings.HasPrefix(padded, start) {
			return false
		}
	}
	return !strings.ContainsAny(padded[:1], " #,[]{}&*!|>'\"%@`") && !strings.HasSuffix(text, " ") &&
		!strings.Contains(padded, ": ") && !strings.Contains(text, " #") && !strings.ContainsFunc(text, isBreak) &&
		(!inFlow || !strings.ContainsAny(text, ",?[]{}:")) && !notText.MatchString(text)
}

// foldsAt tells whether the space at offset i becomes the end of a line.
func (e *emitter) foldsAt(text string, i int) bool {
	return text[i] == ' ' && e.column > e.Width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// folded writes a plain or single-quoted text, in which a line break is written twice.
func (e *emitter) folded(text string, mayFold bool) {
	inBreaks := false
	for i, c := range text {
		switch {
		case mayFold && e.foldsAt(text, i) && text[i+1] != ' ':
			e.newline()
		case isBreak(c):
			if !inBreaks && c == '\n' {
				e.put("\n")
			}
			e.put(string(c))
			e.column, e.indenting, e.spaced, inBreaks = 0, true, true, true
		default:
			if inBreaks {
				e.newline()
				inBreaks = false
			}
			e.mark(string(c), false)
		}
	}
	if inBreaks {
		e.newline()
	}
}

func (e *emitter) singleQuoted(text string, mayFold bool) {
	e.mark("'", true)
	e.folded(strings.ReplaceAll(text, "'", "''"), mayFold)
	e.mark("'", false)
}

func (e *emitter) doubleQuoted(text string, mayFold bool, printable func(rune) bool) {
	e.mark(`"`, true)
	for i, c := range text {
		switch {
		case !printable(c) || isBreak(c) || c == '"' || c == '\\':
			e.mark(escape(c), false)
		case mayFold && e.foldsAt(text, i):
			e.newline()
			if text[i+1] == ' ' {
				e.put(`\`)
			}
		default:
			e.mark(string(c), false)
		}
	}
	e.mark(`"`, false)
}

var shortEscapes = map[rune]string{
	0: `\0`, '\a': `\a`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\v': `\v`, '\f': `\f`, '\r': `\r`, 0x1b: `\e`,
	'"': `\"`, '\\': `\\`, 0x85: `\N`, 0xa0: `\_`, 0x2028: `\L`, 0x2029: `\P`,
}

func escape(c rune) string {
	switch short, ok := shortEscapes[c]; {
	case ok:
		return short
	case c <= 0xff:
		return fmt.Sprintf(`\x%02X`, c)
	case c <= 0xffff:
		return fmt.Sprintf(`\u%04X`, c)
	}
	return fmt.Sprintf(`\U%08X`, c)
}

// YAMLDoubleQuoted returns text in double quotes, on one line and in ASCII.
func YAMLDoubleQuoted(text string) (quoted string, err error) {
	defer value.CatchLimit(&err)
	e := emitter{YAMLOptions: YAMLOptions{Width: yamlWidth}, spaced: true}
	e.doubleQuoted(text, false, isPrintableASCII)
	return e.out.String(), nil
}

// YAMLSingleQuoted returns text in single quotes.
func YAMLSingleQuoted(text string) (quoted string, err error) {
	defer value.CatchLimit(&err)
	e := emitter{YAMLOptions: YAMLOptions{Width: yamlWidth}, spaced: true}
	e.singleQuoted(text, false)
	return e.out.String(), nil
}
