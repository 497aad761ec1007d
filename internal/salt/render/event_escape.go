package render

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

// An escaped byte is the Braille pattern of its bits. Those are printable, have no case, and mean nothing to YAML,
// Jinja or a target.
const firstEscape, lastEscape = '\u2800', '\u28ff'

func isEscape(r rune) bool { return firstEscape <= r && r <= lastEscape }

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' }

// escapeText hides every character that could be syntax wherever the text is printed. It keeps words, paths, and
// single spaces between words, so that a template can compare and split the usual texts.
func escapeText(text string) string {
	var out strings.Builder
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		before, after := text[:i], text[i+size:]
		if isPlain(r, before, after) {
			out.WriteRune(r)
		} else {
			for _, b := range []byte(text[i : i+size]) {
				out.WriteRune(firstEscape + rune(b))
			}
		}
		i += size
	}
	return out.String()
}

func isPlain(r rune, before, after string) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	next, _ := utf8.DecodeRuneInString(after)
	switch r {
	case '/':
		return true
	case '.', '-':
		return isWordRune(last) && isWordRune(next)
	case ' ':
		if !isWordRune(last) || !isWordRune(next) {
			return false
		}
		following, _, _ := strings.Cut(after, " ")
		return !isOperator(before[strings.LastIndexByte(before, ' ')+1:]) && !isOperator(following)
	}
	return isWordRune(r)
}

// isOperator reports whether a word would widen a compound target.
func isOperator(word string) bool {
	return strings.EqualFold(word, "or") || strings.EqualFold(word, "not")
}

// HasEventText reports whether a text holds escaped characters of an event.
func HasEventText(text string) bool { return strings.ContainsFunc(text, isEscape) }

// UnescapeText returns a text with the characters that the event had.
func UnescapeText(text string) string {
	if !HasEventText(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if isEscape(r) {
			out.WriteByte(byte(r - firstEscape))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// mapTexts returns a copy of v in which each text and key has been changed.
func mapTexts(v value.Value, change func(string) string) value.Value {
	each := func(items []value.Value) []value.Value {
		changed := make([]value.Value, len(items))
		for i, item := range items {
			changed[i] = mapTexts(item, change)
		}
		return changed
	}
	switch v := v.(type) {
	case string:
		return change(v)
	case value.Markup:
		return value.Markup(change(string(v)))
	case *value.List:
		return value.NewList(each(v.Items)...)
	case value.Tuple:
		return value.Tuple(each(v))
	case *value.Dict:
		changed := value.NewDict()
		changed.Ordered = v.Ordered
		for key, item := range v.Inspect() {
			changed.Set(mapTexts(key, change), mapTexts(item, change))
		}
		return changed
	}
	return v
}
