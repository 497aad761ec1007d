package jinja

import (
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

// On a master a render counts its memory. Before an operation it reserves what that may take, judged by its operands,
// and afterwards it tracks what was made.

// What the parts of a render take, in bytes.
const (
	spanCost    = 48
	lineCost    = 24 // in a line map
	scopeCost   = 160
	bindingCost = 64
	paddingCost = 3 // for each character
	// stackCost is that of a call with its tags nested to the limit. The first few calls are not worth counting.
	stackCost, shallow = 256 << 10, 8
)

// cost is what an operation takes while it runs, for each byte of a text and for each item of a collection.
type cost struct {
	byte, item int
	// deep marks an operation on all that a value holds, down to its leaves.
	deep bool
}

var (
	ordinary = cost{byte: 16, item: 48}
	// itemwise makes an item of each character.
	itemwise = cost{byte: 64, item: 96}
	// heavy makes a collection, a key or an index entry of each item.
	heavy = cost{byte: 320, item: 320}
	// parsing is little, since the parsers count for themselves.
	parsing = cost{byte: 2}
	// serializing copies a value and escapes its texts.
	serializing = cost{byte: 16, deep: true}
)

// Cost says what a Func does with its arguments, by which memory is reserved for a call.
type Cost int

// The costs.
const (
	OrdinaryCost Cost = iota
	ParsingCost
	SerializingCost
)

func (c Cost) rates() cost {
	return [...]cost{OrdinaryCost: ordinary, ParsingCost: parsing, SerializingCost: serializing}[c]
}

func costOf(name string) cost {
	switch name {
	case "get", "pop", "setdefault", "default", "d", "length", "append", "insert", "add", "keys", "values", "defined",
		"undefined", "none", "mapping", "startswith", "endswith", "load_text":
		return cost{}
	case "load_yaml", "load_json":
		return parsing
	case "list", "first", "last", "join", "map", "select", "reject", "selectattr", "rejectattr", "sum", "min", "max",
		"extend", "flatten", "compress", "wordwrap", "urlize", "random_sample", "random_shuffle", "traverse":
		return itemwise
	case "sort", "sorted_ignorecase", "dictsort", "groupby", "unique", "union", "intersect", "intersection", "difference",
		"symmetric_difference", "difference_update", "intersection_update", "symmetric_difference_update", "issubset",
		"issuperset", "isdisjoint", "compare_lists", "compare_dicts", "to_entries", "fromkeys", "maketrans", "update",
		"zip", "zip_longest", "mysql_to_dict":
		return heavy
	case "json", "tojson", "yaml", "python", "pprint", "dict_to_sls_yaml_params", "xmlattr", "urlencode", "xml", "json_encode_dict", "json_decode_dict":
		return serializing
	}
	return ordinary
}

func (u *usage) sizeOf(v value.Value, c cost) int {
	if c.deep {
		const copies = 3
		size := u.meter.Measure(v)
		return size.Structure*copies + min(size.Text, value.MaxText)*c.byte
	}
	if length, ok := textLength(v); ok {
		return length * c.byte
	}
	return py.Count(v) * c.item
}

func pads(name string) bool {
	return name == "center" || name == "ljust" || name == "rjust" || name == "zfill"
}

// textLength does not count as a read of a secret.
func textLength(v value.Value) (int, bool) {
	switch v := v.(type) {
	case string:
		return len(v), true
	case value.Markup:
		return len(v), true
	case py.Bytes:
		return len(v), true
	case value.Secret:
		return v.Size(), true
	}
	return 0, false
}

// reserveCall returns the mark to rewind to after the call, as do reserveItems and reserveOperation.
func (u *usage) reserveCall(name string, c cost, v value.Value, args Args) int {
	if u.meter == nil {
		return 0
	}
	mark, size := u.meter.Mark(), 0
	if name != "update" { // it does not copy its owner
		size = u.sizeOf(v, c)
	}
	if py.IsString(v) && name == "join" {
		size = 0 // a separator is not taken apart
	}
	for _, arg := range args.Positional {
		size += u.sizeOf(arg, c)
		if width, ok := arg.(int); ok && pads(name) {
			size += paddingCost * min(max(width, 0), value.MaxText)
		}
	}
	for _, arg := range args.Keywords.Inspect() {
		size += u.sizeOf(arg, cost{byte: min(c.byte, ordinary.byte), item: c.item, deep: c.deep})
	}
	u.meter.Spend(size)
	return mark
}

// reserveItems is for going through v. A list and a tuple are not copied for that.
func (u *usage) reserveItems(v value.Value) int {
	mark := u.meter.Mark()
	if _, ok := value.AsSequence(v); !ok && u.meter != nil {
		u.meter.Spend(u.sizeOf(v, itemwise))
	}
	return mark
}

func (u *usage) reserveOperation(op string, operands ...value.Value) int {
	if u.meter == nil {
		return 0
	}
	c := cost{byte: 1, item: budget.ItemSize}
	switch op {
	case "~":
		c.byte = 2
	case "%":
		c = ordinary
	case "-":
		c.item = heavy.item
	}
	mark, size, times := u.meter.Mark(), 0, 1
	for _, operand := range operands {
		size += u.sizeOf(operand, c)
		if count, ok := operand.(int); ok && op == "*" {
			times = min(max(count, 0), value.MaxText)
		}
	}
	// A larger result is refused before it is made.
	if op == "*" || op == "~" {
		size = min(size*times, 2*value.MaxText)
	}
	u.meter.Spend(size)
	return mark
}

// track counts a value and its items, which may be as new as it is.
func (u *usage) track(v value.Value) {
	if u.meter != nil {
		u.meter.Value(py.Contents(v), 1)
	}
}

func (u *usage) trackCall(name string, owner, result value.Value) {
	if u.meter == nil {
		return
	}
	if dict, ok := py.Contents(owner).(*value.Dict); ok {
		u.meter.Value(dict, 0) // the call may have added to it
	}
	switch name {
	case "keys", "values", "items":
		if _, isView := result.(value.Wrapper); isView {
			return
		}
	case "groupby":
		for _, group := range py.Items(result) {
			u.track(group)
		}
	case "set_dict_key_value", "update_dict_key_value", "append_dict_key_value", "extend_dict_key_value":
		return
	}
	if makesValue(name) {
		u.track(result)
	}
}

// trackScope counts the variables that a macro or a module keeps alive.
func (u *usage) trackScope(s *scope) {
	for ; s != nil && u.meter != nil; s = s.parent {
		budget.Track(u.meter, s, scopeCost+cap(s.bindings)*bindingCost)
	}
}
