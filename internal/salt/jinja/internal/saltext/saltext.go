// Package saltext holds the filters, tests and global functions that Salt adds to Jinja, or replaces in it.
package saltext

import (
	"maps"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// Filters returns a new table of the filters. Those that are left out on purpose fail, and say why.
func Filters() py.Table {
	filters := py.Table{}
	for _, part := range []py.Table{serialFilters, textFilters, hashFilters, listFilters, dictFilters, networkFilters} {
		maps.Copy(filters, part)
	}
	refuse(filters, "it would reach outside the template, to the host or the network",
		"which http_query dns_check file_hashsum list_files is_empty is_text_file is_bin_file get_uid")
	refuse(filters, "kmaster does not implement it",
		"json_query xml mysql_to_dict mac_str_to_bytes json_encode_dict json_encode_list json_decode_dict json_decode_list")
	return filters
}

func refuse(table py.Table, reason, names string) {
	for name := range strings.FieldsSeq(names) {
		table[name] = func(c py.Call, _ py.Value) py.Value {
			panic(py.Error("%w", diag.Errorf(diag.UnsupportedFunction, c.Name, "'%s' is not supported: %s", c.Name, reason)))
		}
	}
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
	globals := py.Table{
		"odict": func(c py.Call, _ py.Value) py.Value { return py.Update(c, &value.Dict{Ordered: true}) },
		"raise": func(c py.Call, _ py.Value) py.Value {
			var message py.Value
			c.Bind("msg", &message)
			panic(py.Error("%s", py.Str(message)))
		},
	}
	refuse(globals, "kmaster does not implement it", "show_full_context ifelse")
	return globals
}
