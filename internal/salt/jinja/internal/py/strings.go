package py

import (
	"encoding/hex"
	"html"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

func stringMethod(name string) Builtin {
	// These two look up attributes, so they cannot be in a table that the lookup depends on.
	switch name {
	case "format":
		return func(c Call, v Value) Value { return Format(v, c.Args) }
	case "format_map":
		return func(c Call, v Value) Value { return Format(v, Args{Keywords: c.Dict(c.One())}) }
	}
	return stringMethods[name]
}

var stringMethods = Table{
	"lower":        OfText(strings.ToLower),
	"upper":        OfText(Upper),
	"casefold":     OfText(func(text string) string { return strings.ToLower(Upper(text)) }),
	"capitalize":   OfText(Capitalize),
	"title":        OfText(title),
	"swapcase":     OfText(swapCase),
	"islower":      OfText(IsLower),
	"isupper":      OfText(IsUpper),
	"istitle":      OfText(func(text string) bool { return strings.ContainsFunc(text, isCased) && title(text) == text }),
	"isalpha":      OfText(consistsOf(unicode.IsLetter)),
	"isalnum":      OfText(consistsOf(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) })),
	"isdecimal":    OfText(consistsOf(unicode.IsDigit)),
	"isdigit":      OfText(consistsOf(unicode.IsDigit)),
	"isnumeric":    OfText(consistsOf(unicode.IsNumber)),
	"isspace":      OfText(consistsOf(IsSpace)),
	"isascii":      OfText(isASCII),
	"isprintable":  OfText(func(text string) bool { return text == "" || consistsOf(unicode.IsPrint)(text) }),
	"isidentifier": OfText(regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`).MatchString),
	"strip":        stripping(strings.TrimFunc),
	"lstrip":       stripping(strings.TrimLeftFunc),
	"rstrip":       stripping(strings.TrimRightFunc),
	"removeprefix": func(c Call, v Value) Value { return strings.TrimPrefix(c.Text(v), c.Text(c.One())) },
	"removesuffix": func(c Call, v Value) Value { return strings.TrimSuffix(c.Text(v), c.Text(c.One())) },
	"startswith":   affixTest(strings.HasPrefix),
	"endswith":     affixTest(strings.HasSuffix),
	"find":         finding(strings.Index, false),
	"rfind":        finding(strings.LastIndex, false),
	"index":        finding(strings.Index, true),
	"rindex":       finding(strings.LastIndex, true),
	"count":        countText,
	"split":        splitting(false),
	"rsplit":       splitting(true),
	"splitlines":   splitLines,
	"partition":    partitioning(false),
	"rpartition":   partitioning(true),
	"join":         func(c Call, v Value) Value { return Join(Items(c.One()), c.Text(v), c.Text) },
	"replace":      replace,
	"center":       padding(Center),
	"ljust":        padding(func(text string, size int, fill string) string { return pad("", text, size, fill, '<') }),
	"rjust":        padding(func(text string, size int, fill string) string { return pad("", text, size, fill, '>') }),
	"zfill":        zfill,
	"expandtabs":   expandTabs,
	"encode":       Encode,
	"maketrans":    makeTranslation,
	"translate":    translate,
}

func consistsOf(class func(rune) bool) func(string) bool {
	return func(text string) bool { return text != "" && strings.TrimLeftFunc(text, class) == "" }
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII })
}

func stripping(trim func(string, func(rune) bool) string) Builtin {
	return func(c Call, v Value) Value {
		var chars Value
		c.Bind("chars?", &chars)
		if chars == nil {
			return trim(Str(v), IsSpace)
		}
		set := c.Text(chars)
		return trim(Str(v), func(r rune) bool {
			c.Engine.Step()
			return strings.ContainsRune(set, r)
		})
	}
}

// window binds (sub, start, end). It returns the part of v to search, and the position of that part:
// -1 if the bounds leave no room even for an empty match.
func window(c Call, v Value) (sub Value, text string, start int) {
	var from, to Value
	c.Bind("sub", &sub, "start?", &from, "end?", &to)
	text = c.Text(v)
	if from == nil && to == nil {
		return sub, text, 0
	}
	within := slicePositions(width(text), from, to, nil)
	if max(within.Start, sliceBound(from, 0)) > within.Stop {
		return sub, "", -1
	}
	return sub, runeSlice(text, within.Start, within.Stop), within.Start
}

func affixTest(has func(text, affix string) bool) Builtin {
	return func(c Call, v Value) Value {
		wanted, text, start := window(c, v)
		affixes, ok := wanted.(value.Tuple)
		if !ok {
			affixes = value.Tuple{wanted}
		}
		return slices.ContainsFunc(affixes, func(affix Value) bool { return has(text, c.Text(affix)) }) && start >= 0
	}
}

func finding(index func(text, sub string) int, mustFind bool) Builtin {
	return func(c Call, v Value) Value {
		sub, text, start := window(c, v)
		if at := index(text, c.Text(sub)); at >= 0 && start >= 0 {
			return start + width(text[:at])
		}
		if mustFind {
			Raise("%s: substring not found", c.Name)
		}
		return -1
	}
}

func countText(c Call, v Value) Value {
	sub, text, start := window(c, v)
	if count := strings.Count(text, c.Text(sub)); start >= 0 {
		return count
	}
	return 0
}

// cut splits text at its first or last separator. The empty separator stands for a run of white space.
func cut(text, separator string, fromRight bool) (part, rest string, found bool) {
	switch {
	case separator == "" && fromRight:
		rest = strings.TrimRightFunc(text, func(c rune) bool { return !IsSpace(c) })
		part, rest = text[len(rest):], strings.TrimRightFunc(rest, IsSpace)
		return part, rest, rest != ""
	case separator == "":
		rest = strings.TrimLeftFunc(text, func(c rune) bool { return !IsSpace(c) })
		part, rest = text[:len(text)-len(rest)], strings.TrimLeftFunc(rest, IsSpace)
		return part, rest, rest != ""
	case fromRight:
		if at := strings.LastIndex(text, separator); at >= 0 {
			return text[at+len(separator):], text[:at], true
		}
		return text, "", false
	}
	return strings.Cut(text, separator)
}

func nonEmptySeparator(c Call, v Value) string {
	separator := c.Text(v)
	if separator == "" {
		Raise("%s: empty separator", c.Name)
	}
	return separator
}

func splitting(fromRight bool) Builtin {
	return func(c Call, v Value) Value {
		var given Value
		text, separator, limit := c.Text(v), "", -1
		c.Bind("sep?", &given, "maxsplit?", &limit)
		switch {
		case given != nil:
			separator = nonEmptySeparator(c, given)
		case fromRight:
			text = strings.TrimRightFunc(text, IsSpace)
		default:
			text = strings.TrimLeftFunc(text, IsSpace)
		}
		var parts []Value
		for more := text != "" || given != nil; more; {
			CheckItems(len(parts))
			part := text
			if more = len(parts) != limit; more {
				part, text, more = cut(text, separator, fromRight)
			}
			parts = append(parts, part)
		}
		if fromRight {
			slices.Reverse(parts)
		}
		return value.NewList(parts...)
	}
}

func splitLines(c Call, v Value) Value {
	var keepEnds bool
	c.Bind("keepends?", &keepEnds)
	return value.Strings(SplitLines(c.Text(v), keepEnds))
}

func partitioning(fromRight bool) Builtin {
	return func(c Call, v Value) Value {
		separator := nonEmptySeparator(c, c.One())
		part, rest, found := cut(c.Text(v), separator, fromRight)
		if !found {
			separator = ""
		}
		if fromRight {
			return value.Tuple{rest, separator, part}
		}
		return value.Tuple{part, separator, rest}
	}
}

func replace(c Call, v Value) Value {
	old, replacement, count := "", "", -1
	c.Bind("old", &old, "new", &replacement, "count?", &count)
	return Replace(c.Text(v), old, replacement, count)
}

func padding(justify func(text string, size int, fill string) string) Builtin {
	return func(c Call, v Value) Value {
		size, fill := 0, " "
		c.Bind("width", &size, "fillchar?", &fill)
		if width(fill) != 1 {
			Raise("%s: the fill must be exactly one character", c.Name)
		}
		return justify(c.Text(v), size, fill)
	}
}

func zfill(c Call, v Value) Value {
	var size int
	c.Bind("width", &size)
	sign, text := "", c.Text(v)
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign, text = text[:1], text[1:]
	}
	return pad(sign, text, size, "0", '=')
}

func expandTabs(c Call, v Value) Value {
	size, column := 8, 0
	c.Bind("tabsize?", &size)
	var out Builder
	for _, char := range c.Text(v) {
		text := string(char)
		if char == '\t' {
			text = Repeat(" ", size-column%max(size, 1))
		}
		out.Add(text)
		column += width(text)
		if char == '\n' || char == '\r' {
			column = 0
		}
	}
	return out.String()
}

// checkEncoding binds the arguments of encode and decode, and raises unless data is valid in that encoding.
func checkEncoding(c Call, data string) string {
	encoding, handler := "utf-8", ""
	c.Bind("encoding?", &encoding, "errors?", &handler)
	valid := utf8.ValidString
	switch strings.ToLower(encoding) {
	case "utf-8", "utf8", "utf_8":
	case "ascii":
		valid = isASCII
	default:
		Raise("%s: the encoding '%s' is not supported", c.Name, encoding)
	}
	if !valid(data) {
		Raise("%s: the text is not valid %s", c.Name, encoding)
	}
	return data
}

// Encode is str.encode.
func Encode(c Call, v Value) Value { return Bytes(checkEncoding(c, c.Text(v))) }

var bytesMethods = Table{
	"decode": func(c Call, v Value) Value { return checkEncoding(c, string(v.(Bytes))) },
	"hex":    OfValue(func(v Value) string { return hex.EncodeToString([]byte(v.(Bytes))) }),
}

// markupMethod returns a string method that escapes the text it adds, and gives markup.
func markupMethod(name string) Builtin {
	if name == "unescape" {
		return OfText(html.UnescapeString)
	}
	method := stringMethod(name)
	if method == nil {
		return nil
	}
	return func(c Call, v Value) Value {
		switch {
		case name == "join":
			c.Args = Args{Positional: []Value{value.Tuple(Map(Items(c.One()), func(item Value) Value { return Escape(item) }))}}
		case name == "replace" && len(c.Positional) > 1:
			c.Positional = slices.Clone(c.Positional)
			c.Positional[1] = Escape(c.Positional[1])
		}
		result := method(c, v)
		if text, ok := result.(string); ok {
			return value.Markup(text)
		}
		parts, _ := value.AsSequence(result)
		for i, part := range parts {
			parts[i] = value.Markup(value.Str(part))
		}
		return result
	}
}
