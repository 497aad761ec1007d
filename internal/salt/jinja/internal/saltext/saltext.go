// Package saltext holds the filters, tests and global functions that Salt adds to Jinja, or replaces in it.
package saltext

import (
	"maps"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// Filters returns a new table of the filters.
func Filters() py.Table {
	filters := py.Table{}
	for _, part := range []py.Table{serialFilters, textFilters, hashFilters, listFilters, dictFilters, networkFilters, convertingFilters} {
		maps.Copy(filters, part)
	}
	return filters
}

// Tests returns a new table of the tests.
func Tests() py.Table {
	return py.Table{"list": py.OfValue(isList), "match": matches}
}

func isList(v py.Value) bool {
	_, ok := v.(*value.List)
	return ok
}

// Globals returns a new table of the global functions.
func Globals() py.Table {
	return py.Table{
		"show_full_context": func(c py.Call, _ py.Value) py.Value {
			panic(py.Error("%w", diag.Errorf(diag.UnsupportedFunction, c.Name, "'%s' is not supported: kmaster does not implement it", c.Name)))
		},
		"odict": func(c py.Call, _ py.Value) py.Value { return py.Update(c, &value.Dict{Ordered: true}) },
		"raise": func(c py.Call, _ py.Value) py.Value {
			var message py.Value
			c.Bind("msg", &message)
			panic(py.Error("%s", py.Str(message)))
		},
	}
}
