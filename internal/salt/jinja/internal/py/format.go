package py

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// Format is layout.format(args).
func Format(layout Value, args Args) Value {
	f := formatter{args: args, escape: IsMarkup(layout)}
	return Like(layout, f.expand(value.Str(layout), 0))
}

type formatter struct {
	args   Args
	escape bool
	// automatic counts the fields without a name; numbered tells that one had a number. Python allows only one kind.
	automatic int
	numbered  bool
}

var (
	fieldSyntax = regexp.MustCompile(`(?s)^([^.\[!:{]*)((?:\.[^.\[!:]+|\[[^\]]+\])*)(?:!([rsa]))?(?::(.*))?$`)
	fieldStep   = regexp.MustCompile(`\.[^.\[]+|\[[^\]]+\]`)
)

func (f *formatter) expand(layout string, depth int) string {
	var out Builder
	for {
		at := strings.IndexAny(layout, "{}")
		if at < 0 {
			out.Add(layout)
			return out.String()
		}
		if at+1 < len(layout) && layout[at+1] == layout[at] {
			out.Add(layout[:at+1])
			layout = layout[at+2:]
			continue
		}
		end := at + fieldEnd(layout[at:])
		out.Add(layout[:at], f.field(layout[at+1:end], depth))
		layout = layout[end+1:]
	}
}

// fieldEnd finds the brace that closes the one at the start of text.
func fieldEnd(text string) int {
	for i, open := 0, 0; i < len(text) && open >= 0; i++ {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return i
			}
		}
	}
	panic(Error("format: single '%c' in the format string", text[0]))
}

func (f *formatter) field(text string, depth int) string {
	parts := fieldSyntax.FindStringSubmatch(text)
	if parts == nil || depth > 1 {
		Raise("format: invalid field {%s}", text)
	}
	v := f.argument(parts[1])
	for _, step := range fieldStep.FindAllString(parts[2], -1) {
		if step[0] == '.' {
			v = Attr(v, step[1:])
		} else {
			v = Item(v, IndexOrName(step[1:len(step)-1]))
		}
	}
	if parts[3] != "" {
		v = convert(v, parts[3][0])
	}
	formatted := formatValue(v, f.expand(parts[4], depth+1))
	if f.escape && !IsMarkup(v) {
		return string(Escape(formatted))
	}
	return formatted
}

// IndexOrName turns a step of a path into a key: digits are an index.
func IndexOrName(step string) Value {
	if index, err := strconv.ParseUint(step, 10, 63); err == nil {
		return int(index)
	}
	return step
}

func (f *formatter) argument(name string) Value {
	index, isIndex := IndexOrName(name).(int)
	switch {
	case isIndex:
		f.numbered = true
	case name == "":
		index = f.automatic
		f.automatic++
	default:
		v, ok := f.args.Keywords.Lookup(name)
		if !ok {
			Raise("format: no argument named '%s'", name)
		}
		return v
	}
	if f.numbered && f.automatic > 0 {
		Raise("format: cannot mix {} with numbered fields")
	}
	if index >= len(f.args.Positional) {
		Raise("format: no argument at position %d", index)
	}
	return f.args.Positional[index]
}

// convert applies str, repr or ascii, as the letter says.
func convert(v Value, letter byte) string {
	switch letter {
	case 's':
		return Str(v)
	case 'r':
		return value.OrderedRepr(v)
	}
	var out Builder
	for _, c := range value.OrderedRepr(v) {
		switch {
		case c < 0x80:
			out.Add(string(c))
		case c < 0x100:
			out.Add(fmt.Sprintf(`\x%02x`, c))
		default:
			out.Add(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return out.String()
}
