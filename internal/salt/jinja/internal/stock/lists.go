package stock

import (
	"math/rand/v2"
	"slices"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/value"
)

var listFilters = py.Table{
	"length":     py.OfValue(py.Len),
	"count":      py.OfValue(py.Len),
	"list":       py.OfValue(func(v py.Value) py.Value { return value.NewList(slices.Clone(py.Items(v))...) }),
	"first":      py.OfValue(first),
	"last":       py.OfValue(last),
	"random":     py.OfValue(randomItem),
	"reverse":    py.OfValue(reverse),
	"items":      items,
	"join":       join,
	"sum":        sum,
	"sort":       sortItems,
	"dictsort":   dictSort,
	"groupby":    groupBy,
	"batch":      batch,
	"slice":      columns,
	"map":        mapItems,
	"select":     selecting(true, false),
	"reject":     selecting(false, false),
	"selectattr": selecting(true, true),
	"rejectattr": selecting(false, true),
}

func noItem(which string) py.Value {
	return &py.Undefined{Hint: "no " + which + " item: the sequence is empty"}
}

func first(v py.Value) py.Value {
	if item, ok := py.Next(v)(); ok {
		return item
	}
	return noItem("first")
}

func last(v py.Value) py.Value {
	if all := py.Items(v); len(all) > 0 {
		return all[len(all)-1]
	}
	return noItem("last")
}

func randomItem(v py.Value) py.Value {
	if length := py.Len(v); length > 0 {
		return py.Item(v, rand.IntN(length))
	}
	return noItem("random")
}

func reverse(v py.Value) py.Value {
	if py.IsString(v) {
		return py.Slice(v, nil, nil, -1)
	}
	reversed := slices.Clone(py.Items(v))
	slices.Reverse(reversed)
	if is[*py.Iterator](v) || is[*py.Set](v) {
		return value.NewList(reversed...)
	}
	return py.NewIterator(reversed)
}

func items(c py.Call, v py.Value) py.Value {
	c.Bind()
	if py.IsUndefined(v) {
		return py.NewIterator(nil)
	}
	return py.NewIterator(c.Dict(v).Pairs())
}

// getter returns a function that follows an attribute such as "a.0.b". Without one it returns its argument.
func getter(attribute, fallback py.Value) func(py.Value) py.Value {
	var path []py.Value
	if text, ok := value.AsString(attribute); ok {
		path = py.Map(strings.Split(text, "."), py.IndexOrName)
	} else if attribute != nil {
		path = []py.Value{attribute}
	}
	return func(item py.Value) py.Value {
		for _, key := range path {
			if item = py.Item(item, key); fallback != nil && py.IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

func foldCase(v py.Value, caseSensitive bool) py.Value {
	if !caseSensitive && py.IsString(v) {
		return strings.ToLower(value.Str(v))
	}
	return v
}

func join(c py.Call, v py.Value) py.Value {
	var separator, attribute py.Value = "", nil
	c.Bind("d?", &separator, "attribute?", &attribute)
	parts := py.Map(py.Items(v), getter(attribute, nil))
	if c.Engine.Autoescape() {
		return py.JoinEscaping(parts, separator)
	}
	return py.Join(parts, py.Str(separator), py.Str)
}

func sum(c py.Call, v py.Value) py.Value {
	var attribute, total py.Value = nil, 0
	c.Bind("attribute?", &attribute, "start?", &total)
	if py.IsString(total) {
		py.Raise("sum: cannot add up strings; use join")
	}
	for _, item := range py.Map(py.Items(v), getter(attribute, nil)) {
		total = py.Binary("+", total, item)
		c.Engine.Charge(total)
	}
	return total
}

func sortItems(c py.Call, v py.Value) py.Value {
	var descending, caseSensitive bool
	var attribute py.Value
	c.Bind("reverse?", &descending, "case_sensitive?", &caseSensitive, "attribute?", &attribute)
	attributes := []py.Value{attribute}
	if text, ok := value.AsString(attribute); ok {
		attributes = value.Strings(strings.Split(text, ",")).Items
	}
	getters := py.Map(attributes, func(attribute py.Value) func(py.Value) py.Value { return getter(attribute, nil) })
	return value.NewList(py.Sorted(c.Engine, py.Items(v), func(item py.Value) py.Value {
		return value.Tuple(py.Map(getters, func(get func(py.Value) py.Value) py.Value {
			c.Engine.Step()
			return foldCase(get(item), caseSensitive)
		}))
	}, descending)...)
}

func dictSort(c py.Call, v py.Value) py.Value {
	caseSensitive, by, descending := false, "key", false
	c.Bind("case_sensitive?", &caseSensitive, "by?", &by, "reverse?", &descending)
	part := slices.Index([]string{"key", "value"}, by)
	if part < 0 {
		py.Raise("dictsort: can only sort by 'key' or 'value'")
	}
	return value.NewList(py.Sorted(c.Engine, c.Dict(v).Pairs(), func(pair py.Value) py.Value {
		return foldCase(pair.(value.Tuple)[part], caseSensitive)
	}, descending)...)
}

func groupBy(c py.Call, v py.Value) py.Value {
	var attribute, missing py.Value
	var caseSensitive bool
	c.Bind("attribute", &attribute, "default?", &missing, "case_sensitive?", &caseSensitive)
	get := getter(attribute, missing)
	key := func(item py.Value) py.Value { return foldCase(get(item), caseSensitive) }
	groups := value.NewList()
	var members *value.List
	for _, item := range py.Sorted(c.Engine, py.Items(v), key, false) {
		if members == nil || !value.Equal(key(members.Items[0]), key(item)) {
			members = value.NewList()
			groups.Items = append(groups.Items, &py.Group{Grouper: get(item), List: members})
		}
		members.Items = append(members.Items, item)
	}
	return groups
}

func bindPositive(c py.Call, name string) (count int, fill py.Value) {
	c.Bind(name, &count, "fill_with?", &fill)
	if count < 1 {
		py.Raise("%s: '%s' must be at least 1", c.Name, name)
	}
	py.CheckItems(count)
	return count, fill
}

// filledRow copies items into a list, and fills it up to size unless fill is None.
func filledRow(c py.Call, items []py.Value, size int, fill py.Value) py.Value {
	row := value.NewList(slices.Clone(items)...)
	for fill != nil && len(row.Items) < size {
		row.Items = append(row.Items, fill)
	}
	c.Engine.Step()
	c.Engine.Charge(row)
	return row
}

func batch(c py.Call, v py.Value) py.Value {
	size, fill := bindPositive(c, "linecount")
	var rows []py.Value
	for chunk := range slices.Chunk(py.Items(v), size) {
		rows = append(rows, filledRow(c, chunk, size, fill))
	}
	return py.NewIterator(rows)
}

func columns(c py.Call, v py.Value) py.Value {
	count, fill := bindPositive(c, "slices")
	c.Engine.Meter().Spend(count * budget.ItemSize)
	rest, result := py.Items(v), make([]py.Value, count)
	short, longOnes := len(rest)/count, len(rest)%count
	for i := range result {
		size := short
		if i < longOnes {
			size++
		}
		result[i], rest = filledRow(c, rest[:size], short+1, fill), rest[size:]
	}
	return py.NewIterator(result)
}

// itemsIfTrue is how map and select read their operand: None and other false values are empty.
func itemsIfTrue(v py.Value) []py.Value {
	if !value.Truth(v) {
		return nil
	}
	return py.Items(v)
}

// shift takes the first positional argument off c.
func shift(c *py.Call, what string) py.Value {
	if len(c.Positional) == 0 {
		py.Raise("%s: missing %s", c.Name, what)
	}
	v := c.Positional[0]
	c.Positional = c.Positional[1:]
	return v
}

func mapItems(c py.Call, v py.Value) py.Value {
	if len(c.Positional) == 0 && c.Keywords.Has("attribute") {
		var attribute, missing py.Value
		c.Bind("attribute", &attribute, "default?", &missing)
		return py.NewIterator(py.Map(itemsIfTrue(v), getter(attribute, missing)))
	}
	name := shift(&c, "the name of a filter, or attribute=")
	return py.NewIterator(py.Map(itemsIfTrue(v), func(item py.Value) py.Value { return c.Engine.Filter(c.Text(name), item, c.Args) }))
}

func selecting(keep, byAttribute bool) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		var attribute py.Value
		if byAttribute {
			attribute = shift(&c, "the name of an attribute")
		}
		get, passes := getter(attribute, nil), value.Truth
		if len(c.Positional) > 0 {
			name := shift(&c, "the name of a test")
			passes = func(item py.Value) bool { return c.Engine.Test(c.Text(name), item, c.Args) }
		}
		return py.NewIterator(slices.DeleteFunc(slices.Clone(itemsIfTrue(v)), func(item py.Value) bool { return passes(get(item)) != keep }))
	}
}
