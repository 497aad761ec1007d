package py

import (
	"math"
	"slices"

	"kmaster/internal/salt/value"
)

var tupleMethods = Table{"count": countItems, "index": indexOfItem}

var listMethods = Table{
	"count":  countItems,
	"index":  indexOfItem,
	"pop":    popAt,
	"copy":   OfValue(func(v Value) Value { return value.NewList(slices.Clone(Items(v))...) }),
	"append": editing(func(c Call, items []Value) []Value { return append(items, c.One()) }),
	"insert": editing(insert),
	"sort":   editing(sortInPlace),
	"extend": editing(func(c Call, items []Value) []Value {
		more := Items(c.One())
		c.Engine.Charge(value.Tuple(more))
		return append(items, more...)
	}),
	"remove": editing(func(c Call, items []Value) []Value {
		at := Index(items, c.One())
		if at < 0 {
			Raise("remove: the item is not in the list")
		}
		return slices.Delete(items, at, at+1)
	}),
	"reverse": editing(func(c Call, items []Value) []Value {
		c.Bind()
		slices.Reverse(items)
		return items
	}),
	"clear": editing(func(c Call, _ []Value) []Value {
		c.Bind()
		return nil
	}),
}

// editing makes a list method that returns None.
func editing(edit func(c Call, items []Value) []Value) Builtin {
	return func(c Call, v Value) Value {
		list := v.(*value.List)
		room := cap(list.Items)
		list.Items = edit(c, list.Items)
		CheckItems(len(list.Items))
		if cap(list.Items) != room {
			c.Engine.Meter().Value(list, 1)
		}
		return nil
	}
}

func countItems(c Call, v Value) Value {
	var walk value.Walk
	wanted, count := c.One(), 0
	for _, item := range Items(v) {
		if walk.Equal(item, wanted) {
			count++
		}
	}
	return count
}

func indexOfItem(c Call, v Value) Value {
	var wanted, from, to Value
	c.Bind("value", &wanted, "start?", &from, "stop?", &to)
	items := Items(v)
	within := slicePositions(len(items), from, to, nil)
	at := Index(items[within.Start:max(within.Start, within.Stop)], wanted)
	if at < 0 {
		Raise("index: the item is not in the %s", value.TypeName(v))
	}
	return within.Start + at
}

func popAt(c Call, v Value) Value {
	list, at := v.(*value.List), -1
	c.Bind("index?", &at)
	if at < 0 {
		at += len(list.Items)
	}
	if at < 0 || at >= len(list.Items) {
		Raise("pop: index out of range for a list of %d", len(list.Items))
	}
	item := list.Items[at]
	list.Items = slices.Delete(list.Items, at, at+1)
	return item
}

func insert(c Call, items []Value) []Value {
	var at int
	var item Value
	c.Bind("index", &at, "object", &item)
	return slices.Insert(items, slicePositions(len(items), at, math.MaxInt, nil).Start, item)
}

func sortInPlace(c Call, items []Value) []Value {
	var function Value
	var reverse bool
	c.Bind("key?", &function, "reverse?", &reverse)
	var key func(Value) Value
	if function != nil {
		key = func(item Value) Value { return c.Engine.Invoke(function, Args{Positional: []Value{item}}) }
	}
	return Sorted(c.Engine, items, key, reverse)
}

var dictMethods = Table{
	"get":        get,
	"keys":       viewOf("keys"),
	"values":     viewOf("values"),
	"items":      viewOf("items"),
	"copy":       OfValue(func(v Value) Value { return v.(*value.Dict).Copy() }),
	"pop":        popKey,
	"popitem":    popItem,
	"setdefault": setDefault,
	"fromkeys":   fromKeys,
	"update": func(c Call, v Value) Value {
		Update(c, v.(*value.Dict))
		return nil
	},
	"clear": func(c Call, v Value) Value {
		c.Bind()
		v.(*value.Dict).Clear()
		return nil
	},
}

func viewOf(part string) Builtin {
	return OfValue(func(v Value) Value { return &view{v.(*value.Dict), part} })
}

// keyAndDefault binds (key, default=None). It is the commonest call in templates, so it avoids Bind's allocations.
func keyAndDefault(c Call) (Value, Value) {
	if c.Keywords == nil && len(c.Positional) == 1 {
		return Key(c.Positional[0]), nil
	}
	if c.Keywords == nil && len(c.Positional) == 2 {
		return Key(c.Positional[0]), c.Positional[1]
	}
	var key, fallback Value
	c.Bind("key", &key, "default?", &fallback)
	return Key(key), fallback
}

func get(c Call, v Value) Value {
	key, fallback := keyAndDefault(c)
	if found, ok := v.(*value.Dict).Lookup(key); ok {
		return found
	}
	return fallback
}

func popKey(c Call, v Value) Value {
	key, fallback := keyAndDefault(c)
	if found, ok := v.(*value.Dict).Delete(key); ok {
		return found
	}
	if len(c.Positional)+c.Keywords.Len() == 1 {
		Raise("pop: %w", Missing(v, key).Err())
	}
	return fallback
}

func setDefault(c Call, v Value) Value {
	dict := v.(*value.Dict)
	key, fallback := keyAndDefault(c)
	if !dict.Has(key) {
		dict.Set(key, fallback)
	}
	return dict.Get(key)
}

func popItem(c Call, v Value) Value {
	last := true
	c.Bind("last?", &last)
	return takeItem(c, v.(*value.Dict), last)
}

// takeItem removes the first or the last entry.
func takeItem(c Call, dict *value.Dict, last bool) value.Tuple {
	at := 0
	if dict.Len() == 0 {
		Raise("%s: there are no items", c.Name)
	}
	if last {
		at = dict.Len() - 1
	}
	key, item := dict.At(at)
	dict.Delete(key)
	return value.Tuple{key, item}
}

func moveToEnd(c Call, v Value) Value {
	var key Value
	dict, last := v.(*value.Dict), true
	c.Bind("key", &key, "last?", &last)
	item, ok := dict.Delete(Key(key))
	if !ok {
		Raise("move_to_end: %w", Missing(v, key).Err())
	}
	others := value.NewDict()
	if !last {
		others = dict.Copy()
		dict.Clear()
	}
	dict.Set(key, item)
	dict.Update(others)
	return nil
}

func fromKeys(c Call, _ Value) Value {
	var keys, item Value
	c.Bind("iterable", &keys, "value?", &item)
	dict := value.NewDict()
	for _, key := range Items(keys) {
		dict.Set(Key(key), item)
	}
	return dict
}

// Update is dict.update with the arguments of c: a mapping or pairs, and keywords. It returns dict.
func Update(c Call, dict *value.Dict) *value.Dict {
	if len(c.Positional) > 1 {
		Raise("%s: takes at most one positional argument", c.Name)
	}
	for _, source := range c.Positional {
		c.Engine.Charge(source)
		if other, ok := source.(*value.Dict); ok {
			dict.Update(other)
			continue
		}
		Defined(source)
		for _, item := range Items(source) {
			pair := Unpack(item, 2)
			dict.Set(Key(pair[0]), pair[1])
		}
	}
	dict.Update(c.Keywords)
	return dict
}
