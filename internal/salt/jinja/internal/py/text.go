package py

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

// IsSpace is Python's idea of white space.
func IsSpace(c rune) bool { return unicode.IsSpace(c) || c >= 0x1c && c <= 0x1f }

// IsString reports whether v is any kind of string, without reading it.
func IsString(v Value) bool {
	switch v.(type) {
	case string, value.Markup, value.Secret:
		return true
	}
	return false
}

// IsMarkup reports whether v is safe for HTML.
func IsMarkup(v Value) bool {
	_, ok := v.(value.Markup)
	return ok
}

// Like returns text as markup if model is markup.
func Like(model Value, text string) Value {
	if IsMarkup(model) {
		return value.Markup(text)
	}
	return text
}

// Str is str(v).
func Str(v Value) string {
	switch v.(type) {
	case *value.List, value.Tuple, *value.Dict:
		return value.OrderedRepr(v)
	}
	return Print(v)
}

// Print is the text of {{ v }}, in which Salt shows every mapping in braces.
// Where Python would print the address of an object, which is never what was meant, it raises.
func Print(v Value) string {
	switch v := v.(type) {
	case *Iterator:
		Raise("cannot print a generator; add |list or |join")
	case *Function:
		Raise("cannot print the method '%s'; call it, or write ['%[1]s'] for a key of that name", v.Name)
	}
	return value.Str(v)
}

var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "'", "&#39;", `"`, "&#34;")

// Escape makes v safe for HTML, unless it is already.
func Escape(v Value) value.Markup {
	if markup, ok := v.(value.Markup); ok {
		return markup
	}
	return value.Markup(htmlEscaper.Replace(Str(v)))
}

// Builder builds a text within the size limit.
type Builder struct{ text strings.Builder }

// Add appends each part.
func (b *Builder) Add(parts ...string) {
	for _, part := range parts {
		value.CheckText(b.text.Len() + len(part))
		b.text.Grow(len(part)) // Grow doubles, where appending to a large text would copy it far more often.
		b.text.WriteString(part)
	}
}

func (b *Builder) String() string { return b.text.String() }

// Repeat is text * count.
func Repeat(text string, count int) string {
	count = min(max(count, 0), value.MaxText+1)
	value.CheckText(len(text) * count)
	return strings.Repeat(text, count)
}

// Join joins the text of each item.
func Join[T any](items []T, separator string, text func(T) string) string {
	var out Builder
	for i, item := range items {
		if i > 0 {
			out.Add(separator)
		}
		out.Add(text(item))
	}
	return out.String()
}

// Replace is str.replace. A negative count replaces all.
func Replace(text, old, replacement string, count int) string {
	if found := strings.Count(text, old); count < 0 || count > found {
		count = found
	}
	value.CheckText(len(text) + count*(len(replacement)-len(old)))
	return strings.Replace(text, old, replacement, count)
}

// SplitLines is str.splitlines.
func SplitLines(text string, keepEnds bool) []string {
	var lines []string
	for text != "" {
		CheckItems(len(lines))
		end := strings.IndexAny(text, "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029")
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		line := text[:end]
		if keepEnds {
			line = text[:end+size]
		}
		lines, text = append(lines, line), text[end+size:]
	}
	return lines
}

// Upper is str.upper.
func Upper(text string) string { return strings.ToUpper(strings.ReplaceAll(text, "ß", "SS")) }

// Capitalize is str.capitalize.
func Capitalize(text string) string {
	first := runeOffset(text, 1)
	return strings.ToTitle(text[:first]) + strings.ToLower(text[first:])
}

// Center is str.center.
func Center(text string, size int, fill string) string {
	margin := max(size, 0) - width(text)
	left := margin/2 + margin&size&1
	if margin <= 0 {
		return text
	}
	return Repeat(fill, left) + text + Repeat(fill, margin-left)
}

// Strip is str.strip. Without chars it strips white space.
func Strip(c Call, v Value) Value { return Like(v, stripping(strings.TrimFunc)(c, v).(string)) }

func isCased(c rune) bool { return unicode.IsUpper(c) || unicode.IsLower(c) || unicode.IsTitle(c) }

// IsLower is str.islower.
func IsLower(text string) bool {
	return strings.ContainsFunc(text, isCased) && !strings.ContainsFunc(text, func(c rune) bool { return isCased(c) && !unicode.IsLower(c) })
}

// IsUpper is str.isupper.
func IsUpper(text string) bool {
	return strings.ContainsFunc(text, isCased) && !strings.ContainsFunc(text, func(c rune) bool { return isCased(c) && !unicode.IsUpper(c) })
}

func title(text string) string {
	inWord := false
	return strings.Map(func(c rune) rune {
		convert := unicode.ToTitle
		if inWord {
			convert = unicode.ToLower
		}
		inWord = isCased(c)
		return convert(c)
	}, text)
}

func swapCase(text string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsUpper(c) {
			return unicode.ToLower(c)
		}
		return unicode.ToUpper(c)
	}, text)
}

// JoinEscaping joins as Jinja does under autoescape: if any part is markup, it escapes the others.
func JoinEscaping(items []Value, separator Value) Value {
	if !IsMarkup(separator) && !slices.ContainsFunc(items, IsMarkup) {
		return Join(items, Str(separator), Str)
	}
	return value.Markup(Join(items, string(Escape(separator)), func(item Value) string { return string(Escape(item)) }))
}
