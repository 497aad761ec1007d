// Package stock holds the filters, tests and global functions that come with Jinja 3.1.
// Those that Salt replaces (min, max, unique and tojson) are in package saltext.
package stock

import (
	"maps"
	"math"
	"math/rand/v2"
	"strings"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// maxRange is the limit of Jinja's sandbox, in which Salt renders.
const maxRange = 100_000

// Filters returns a new table of the filters.
func Filters() py.Table {
	filters := py.Table{"default": fallback, "d": fallback, "attr": attr, "pprint": py.OfValue(Pretty)}
	for _, part := range []py.Table{textFilters, htmlFilters, numberFilters, listFilters} {
		maps.Copy(filters, part)
	}
	return filters
}

func fallback(c py.Call, v py.Value) py.Value {
	if c.Keywords == nil && len(c.Positional) == 1 && !py.IsUndefined(v) {
		return v
	}
	other, whenFalse := py.Value(""), false
	c.Bind("default_value?", &other, "boolean?", &whenFalse)
	if py.IsUndefined(v) || whenFalse && !value.Truth(v) {
		return other
	}
	return v
}

func attr(c py.Call, v py.Value) py.Value {
	var name string
	c.Bind("name", &name)
	if found, ok := py.OwnAttr(v, name); ok {
		return found
	}
	return py.Missing(v, name)
}

// Tests returns a new table of the tests, but for those that ask the engine: filter, test and callable.
func Tests() py.Table {
	tests := py.Table{
		"defined":     py.OfValue(func(v py.Value) bool { return !py.IsUndefined(v) }),
		"undefined":   py.OfValue(py.IsUndefined),
		"none":        py.OfValue(func(v py.Value) bool { return v == nil }),
		"true":        py.OfValue(func(v py.Value) bool { return v == true }),
		"false":       py.OfValue(func(v py.Value) bool { return v == false }),
		"boolean":     py.OfValue(is[bool]),
		"integer":     py.OfValue(is[int]),
		"float":       py.OfValue(is[float64]),
		"number":      py.OfValue(func(v py.Value) bool { return is[int](v) || is[float64](v) || is[bool](v) }),
		"string":      py.OfValue(py.IsString),
		"escaped":     py.OfValue(py.IsMarkup),
		"mapping":     py.OfValue(is[*value.Dict]),
		"sequence":    py.OfValue(func(v py.Value) bool { return py.Indexable(v) || is[*value.Dict](v) }),
		"iterable":    py.OfValue(py.Iterable),
		"lower":       py.OfValue(func(v py.Value) bool { return py.IsLower(py.Str(v)) }),
		"upper":       py.OfValue(func(v py.Value) bool { return py.IsUpper(py.Str(v)) }),
		"even":        py.OfValue(func(v py.Value) bool { return value.Equal(py.Binary("%", v, 2), 0) }),
		"odd":         py.OfValue(func(v py.Value) bool { return value.Equal(py.Binary("%", v, 2), 1) }),
		"divisibleby": func(c py.Call, v py.Value) py.Value { return value.Equal(py.Binary("%", v, c.One()), 0) },
		"sameas":      func(c py.Call, v py.Value) py.Value { return same(v, c.One()) },
	}
	for _, names := range [][]string{
		{"in"}, {"==", "eq", "equalto"}, {"!=", "ne"}, {"<", "lt", "lessthan"}, {"<=", "le"}, {">", "gt", "greaterthan"}, {">=", "ge"},
	} {
		for _, name := range names {
			tests[name] = func(c py.Call, v py.Value) py.Value { return py.Compare(names[0], v, c.One()) }
		}
	}
	return tests
}

func is[T any](v py.Value) bool {
	_, ok := v.(T)
	return ok
}

func same(a, b py.Value) bool {
	if left, ok := a.(value.Tuple); ok {
		right, ok := b.(value.Tuple)
		return ok && len(left) == len(right) && (len(left) == 0 || &left[0] == &right[0])
	}
	if py.IsString(a) && py.IsString(b) {
		return value.Equal(a, b)
	}
	return a == b
}

// Globals returns a new table of the global functions.
func Globals() py.Table {
	return py.Table{
		"range":     newRange,
		"dict":      func(c py.Call, _ py.Value) py.Value { return py.Update(c, value.NewDict()) },
		"namespace": func(c py.Call, _ py.Value) py.Value { return &py.Namespace{Attributes: py.Update(c, value.NewDict())} },
		"cycler":    newCycler,
		"joiner":    newJoiner,
		"lipsum":    lipsum,
	}
}

func newRange(c py.Call, _ py.Value) py.Value {
	r := py.Range{Step: 1}
	if len(c.Positional) == 1 {
		c.Bind("stop", &r.Stop)
	} else {
		c.Bind("start", &r.Start, "stop", &r.Stop, "step?", &r.Step)
	}
	if r.Step == 0 {
		py.Raise("range: the step must not be zero")
	}
	if r.Len() > maxRange {
		py.RaiseLimit("range: past the limit of %d items in a range", maxRange)
	}
	return r
}

type cycler struct {
	items []py.Value
	at    int
}

func newCycler(c py.Call, _ py.Value) py.Value {
	var items []py.Value
	c.Bind("*", &items)
	if len(items) == 0 {
		py.Raise("cycler: no items given")
	}
	return &cycler{items: items}
}

func (*cycler) TypeName() string { return "Cycler" }
func (*cycler) Repr() string     { return "<Cycler>" }

func (c *cycler) Attr(name string) (py.Value, bool) {
	switch name {
	case "current":
		return c.items[c.at], true
	case "next":
		return &py.Function{Name: name, Builtin: py.OfValue(func(py.Value) py.Value {
			item := c.items[c.at]
			c.at = (c.at + 1) % len(c.items)
			return item
		})}, true
	case "reset":
		return &py.Function{Name: name, Builtin: py.OfValue(func(py.Value) py.Value {
			c.at = 0
			return nil
		})}, true
	}
	return nil, false
}

func newJoiner(c py.Call, _ py.Value) py.Value {
	separator, next := py.Value(", "), py.Value("")
	c.Bind("sep?", &separator)
	return &py.Function{Name: "joiner", Builtin: py.OfValue(func(py.Value) py.Value {
		text := next
		next = separator
		return text
	})}
}

func lipsum(c py.Call, _ py.Value) py.Value {
	paragraphs, html, least, most := 5, true, 20, 100
	c.Bind("n?", &paragraphs, "html?", &html, "min?", &least, "max?", &most)
	if least < 1 || most <= least || most > math.MaxUint16 {
		py.Raise("lipsum: needs 0 < min < max, within the limit of %d words", math.MaxUint16)
	}
	words := strings.Fields("lorem ipsum dolor sit amet consectetur adipiscing elit sed tempor magna aliqua")
	before, after, between := "", ".", "\n\n"
	if html {
		before, after, between = "<p>", ".</p>", "\n"
	}
	var out py.Builder
	for range paragraphs {
		text := py.Join(make([]struct{}, least+rand.IntN(most-least)), " ", func(struct{}) string { return words[rand.IntN(len(words))] })
		out.Add(between, before, py.Capitalize(text), after)
	}
	text := strings.TrimPrefix(out.String(), between)
	if html {
		return value.Markup(text)
	}
	return text
}
