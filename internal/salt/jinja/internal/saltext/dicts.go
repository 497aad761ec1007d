package saltext

import (
	"strings"

	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var dictFilters = py.Table{
	"traverse":              traverse,
	"compare_dicts":         compareDicts,
	"to_entries":            toEntries,
	"from_entries":          fromEntries,
	"set_dict_key_value":    atKeyPath(""),
	"update_dict_key_value": atKeyPath("update"),
	"append_dict_key_value": atKeyPath("append"),
	"extend_dict_key_value": atKeyPath("extend"),
}

func traverse(c py.Call, v py.Value) py.Value {
	var path, fallback py.Value
	delimiter := ":"
	c.Bind("key", &path, "default?", &fallback, "delimiter?", &delimiter)
	py.Defined(v)
	keys := []py.Value{path}
	if text, ok := value.AsString(path); ok {
		keys = value.Strings(strings.Split(text, delimiter)).Items
	} else if _, ok := value.AsInt(path); !ok {
		keys = py.Items(path)
	}
	for _, key := range keys {
		var ok bool
		if v, ok = value.Descend(v, py.Key(key)); !ok {
			return fallback
		}
	}
	return v
}

func compareDicts(c py.Call, v py.Value) py.Value {
	var current *value.Dict
	c.Bind("new", &current)
	old, changes := c.Dict(v), value.NewDict()
	for key, item := range current.All() {
		if before, ok := old.Lookup(key); !ok {
			changes.Set(key, value.NewDict("old", "", "new", item))
		} else if !value.Equal(before, item) {
			changes.Set(key, value.NewDict("old", before, "new", item))
		}
	}
	for key, before := range old.All() {
		if !current.Has(key) {
			changes.Set(key, value.NewDict("new", "", "old", before))
		}
	}
	return changes
}

func toEntries(c py.Call, v py.Value) py.Value {
	c.Bind()
	entries := value.NewList()
	add := func(key, item py.Value) {
		entries.Items = append(entries.Items, value.NewDict("key", key, "value", item))
	}
	if list, ok := v.(*value.List); ok {
		for i, item := range list.Items {
			add(i, item)
		}
		return entries
	}
	for key, item := range c.Dict(v).All() {
		add(key, item)
	}
	return entries
}

func fromEntries(c py.Call, v py.Value) py.Value {
	c.Bind()
	result := value.NewDict()
	for _, entry := range py.Items(v) {
		fields := value.NewDict()
		for name, field := range c.Dict(entry).All() {
			c.Engine.Step()
			lower := strings.ToLower(value.Str(name))
			c.Engine.Meter().Text(lower, len(lower))
			fields.Set(lower, field)
		}
		key := fields.Get("key")
		if !value.Truth(key) {
			key = fields.Get("name")
		}
		if value.Truth(key) {
			result.Set(py.Key(key), fields.Get("value"))
		}
	}
	return result
}

// atKeyPath makes a filter that calls a method on the value at a path of keys, or without a method sets it.
// It makes the mappings on the way, and returns the outermost.
func atKeyPath(method string) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		var operand py.Value
		path, delimiter, ordered := "", ":", false
		c.Bind("keys", &path, "value", &operand, "delimiter?", &delimiter, "ordered_dict?", &ordered)
		if delimiter == "" || strings.Count(path, delimiter) > value.MaxDepth {
			py.Raise("%s: needs a delimiter, and a path within the nesting limit of %d", c.Name, value.MaxDepth)
		}
		keys := strings.Split(path, delimiter)
		dict, last := c.Dict(v), keys[len(keys)-1]
		for _, key := range keys[:len(keys)-1] {
			inner, ok := dict.Get(key).(*value.Dict)
			if !ok {
				inner = &value.Dict{Ordered: ordered}
				dict.Set(key, inner)
				c.Engine.Meter().Value(dict, 0)
			}
			dict = inner
		}
		switch {
		case method == "":
			dict.Set(last, operand)
			return v
		case dict.Get(last) != nil:
		case method == "update":
			dict.Set(last, &value.Dict{Ordered: ordered})
		default:
			dict.Set(last, value.NewList())
		}
		c.Engine.Invoke(py.Attr(dict.Get(last), method), py.Args{Positional: []py.Value{operand}})
		return v
	}
}
