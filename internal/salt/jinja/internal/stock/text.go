package stock

import (
	"regexp"
	"strings"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var textFilters = py.Table{
	"string":     converting(func(text string) string { return text }),
	"lower":      converting(strings.ToLower),
	"upper":      converting(py.Upper),
	"capitalize": converting(py.Capitalize),
	"title":      py.OfValue(func(v py.Value) string { return titleWord.ReplaceAllStringFunc(py.Str(v), py.Capitalize) }),
	"wordcount": py.OfValue(func(v py.Value) int {
		return len(strings.FieldsFunc(py.Str(v), func(c rune) bool { return !isWordPart(c) }))
	}),
	"trim":     py.Strip,
	"center":   center,
	"format":   format,
	"replace":  replace,
	"indent":   indent,
	"truncate": truncate,
	"wordwrap": wordWrap,
}

var titleWord = regexp.MustCompile(`[^-\s\v\pZ({\[<]+`)

// converting makes a filter that changes the text of any value, and leaves markup markup.
func converting(convert func(string) string) py.Builtin {
	return py.OfValue(func(v py.Value) py.Value { return py.Like(v, convert(py.Str(v))) })
}

func center(c py.Call, v py.Value) py.Value {
	width := 80
	c.Bind("width?", &width)
	return py.Like(v, py.Center(py.Str(v), width, " "))
}

func format(c py.Call, v py.Value) py.Value {
	layout := py.Like(v, py.Str(v))
	if c.Keywords.Len() == 0 {
		return py.Percent(layout, value.Tuple(c.Positional))
	}
	if len(c.Positional) > 0 {
		py.Raise("format: cannot take positional and keyword arguments at once")
	}
	return py.Percent(layout, c.Keywords)
}

func replace(c py.Call, v py.Value) py.Value {
	var old, replacement py.Value
	count := -1
	c.Bind("old", &old, "new", &replacement, "count?", &count)
	if c.Engine.Autoescape() && (py.IsMarkup(v) || py.IsMarkup(old) || py.IsMarkup(replacement)) {
		return value.Markup(py.Replace(string(py.Escape(v)), py.Str(old), string(py.Escape(replacement)), count))
	}
	return py.Replace(py.Str(v), py.Str(old), py.Str(replacement), count)
}

func indent(c py.Call, v py.Value) py.Value {
	width, first, blank := py.Value(4), false, false
	c.Bind("width?", &width, "first?", &first, "blank?", &blank)
	if !py.IsString(width) {
		width = py.Binary("*", " ", width)
	}
	margin := value.Str(width)
	var out py.Builder
	for i, line := range py.SplitLines(c.Text(v)+"\n", false) {
		if i > 0 {
			out.Add("\n")
		}
		if i == 0 && first || i > 0 && (blank || line != "") {
			out.Add(margin)
		}
		out.Add(line)
	}
	return py.Like(v, out.String())
}

func truncate(c py.Call, v py.Value) py.Value {
	length, killWords, end, leeway := 255, false, "...", 5
	c.Bind("length?", &length, "killwords?", &killWords, "end?", &end, "leeway?", &leeway)
	if length < py.Len(end) || leeway < 0 {
		py.Raise("truncate: the length must leave room for the end, and the leeway must not be negative")
	}
	if py.Len(v)-leeway <= length {
		return v
	}
	kept := c.Text(py.Slice(v, nil, length-py.Len(end), nil))
	if space := strings.LastIndexByte(kept, ' '); space >= 0 && !killWords {
		kept = kept[:space]
	}
	return py.Binary("+", py.Like(v, kept), end)
}
