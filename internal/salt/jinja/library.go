package jinja

import (
	"maps"
	"sync"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/codec"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/jinja/internal/saltext"
	"kmaster/internal/salt/jinja/internal/stock"
	"kmaster/internal/salt/value"
)

// library holds what every template can use. It never changes once built.
type library struct{ filters, tests, globals py.Table }

func (l *library) HasFilter(name string) bool { return l.filters[name] != nil }
func (l *library) HasTest(name string) bool   { return l.tests[name] != nil }

var builtins = sync.OnceValue(func() *library {
	l := &library{filters: stock.Filters(), tests: stock.Tests(), globals: stock.Globals()}
	maps.Copy(l.filters, saltext.Filters())
	maps.Copy(l.tests, saltext.Tests())
	maps.Copy(l.globals, saltext.Globals())
	for name := range nodeFilters {
		l.filters[name] = askNode
	}
	l.globals["ifelse"] = ifElse
	l.filters["load_yaml"] = loading(parseYAML)
	l.filters["load_json"] = loading(func(f *frame, text string) (value.Value, error) {
		return codec.ParseJSONWithin(f.meter, "", []byte(text))
	})
	l.filters["load_text"] = py.OfValue(func(v value.Value) value.Value {
		if m, ok := v.(*module); ok {
			return m.Str()
		}
		return v
	})
	l.tests["filter"] = py.OfValue(func(v value.Value) bool { return l.HasFilter(value.Str(v)) })
	l.tests["test"] = py.OfValue(func(v value.Value) bool { return l.HasTest(value.Str(v)) })
	l.tests["callable"] = py.OfValue(callable)
	return l
})

func parseYAML(f *frame, text string) (value.Value, error) {
	if f.env.LoadYAML == nil {
		py.Raise("YAML cannot be loaded here")
	}
	v, err := f.env.LoadYAML(text)
	mark := f.meter.Mark()
	f.meter.Spend(f.meter.Measure(v).Structure)
	v = py.Unordered(v)
	f.meter.Rewind(mark)
	f.meter.Value(v, value.MaxDepth)
	return v, err
}

// loading makes a filter that parses text, and reports its errors where the text came from.
func loading(parse func(*frame, string) (value.Value, error)) py.Builtin {
	return func(c py.Call, v value.Value) value.Value {
		c.Bind()
		f := c.Engine.(*frame)
		source := f.captured
		if m, ok := v.(*module); ok {
			source, v = m.output, m.Str()
		}
		text := c.Text(v)
		f.Charge(text)
		parsed, err := parse(f, text)
		if err == nil {
			return parsed
		}
		problem := diag.From(err)[0]
		if problem.Line > 0 && source != nil && source.Text == text {
			py.Check(source.locate(err))
		}
		if problem.Line > 0 {
			py.Raise("%s: line %d of the text: %s", c.Name, problem.Line, problem.Message)
		}
		panic(py.Error("%s: %s", c.Name, problem.Message))
	}
}

// LacksFilter reports whether a filter is unknown.
func LacksFilter(name string) bool { return !builtins().HasFilter(name) }
