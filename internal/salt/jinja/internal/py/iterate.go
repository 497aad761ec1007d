package py

import (
	"slices"
	"strings"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

// Sequence is a kind of the engine that holds items, such as a range.
type Sequence interface {
	value.Foreign
	// Items returns the items, which the caller must not change. It uses up an iterator.
	Items() []Value
}

// Iterable reports whether Items accepts v.
func Iterable(v Value) bool {
	switch v := v.(type) {
	case string, value.Markup, value.Secret, value.Tuple, *value.List, *value.Dict, Sequence:
		return true
	case *Undefined:
		v.use()
		return true
	}
	return false
}

// Items returns what iterating over v yields. The caller must not change the slice.
func Items(v Value) []Value {
	switch v := v.(type) {
	case *value.List:
		return v.Items
	case value.Tuple:
		return v
	case *value.Dict:
		return v.Keys()
	case Sequence:
		return v.Items()
	case *Undefined:
		v.use()
		return nil
	}
	text, ok := value.AsString(v)
	if !ok {
		Raise("'%s' object is not iterable", value.TypeName(v))
	}
	CheckItems(utf8.RuneCountInString(text))
	return value.Strings(strings.Split(text, "")).Items
}

// Next returns a function that yields the items of v one by one. As in Python, it sees changes to a list,
// and leaves in an iterator what it has not read.
func Next(v Value) func() (Value, bool) {
	if list, ok := v.(*value.List); ok {
		at := 0
		return func() (Value, bool) {
			at++
			if at > len(list.Items) {
				return nil, false
			}
			return list.Items[at-1], true
		}
	}
	it, ok := v.(*Iterator)
	if !ok {
		it = NewIterator(Items(v))
	}
	return func() (item Value, ok bool) {
		if ok = len(it.rest) > 0; ok {
			item, it.rest = it.rest[0], it.rest[1:]
		}
		return item, ok
	}
}

// Len is len(v).
func Len(v Value) int {
	switch v := v.(type) {
	case *value.Dict:
		v.ReadKeys()
		return v.Len()
	case *view:
		return Len(v.dict)
	case Range:
		return int(v.Len())
	case Bytes:
		return len(v)
	case *value.List, value.Tuple, *Set, *Group, *Undefined:
		return len(Items(v))
	case interface{ Length() int }:
		return v.Length()
	}
	text, ok := value.AsString(v)
	if !ok {
		Raise("object of type '%s' has no len()", value.TypeName(v))
	}
	return utf8.RuneCountInString(text)
}

// Key returns v, which must be fit to be a key.
func Key(v Value) Value {
	if !value.Hashable(v) {
		Defined(v)
		Raise("unhashable type: '%s'", value.TypeName(v))
	}
	return v
}

// Index returns the position of the first item that equals v, or -1.
func Index(items []Value, v Value) int {
	var walk value.Walk
	return slices.IndexFunc(items, func(item Value) bool { return walk.Equal(item, v) })
}

// Contains is "item in container".
func Contains(container, item Value) bool {
	if set, ok := asSet(container); ok {
		container = set.members
	}
	switch container := container.(type) {
	case *value.Dict:
		return container.Has(Key(item))
	case Object:
		return Must(container.Contains(value.Str(item)))
	case string, value.Markup, value.Secret:
		part, ok := value.AsString(item)
		if !ok {
			Defined(item)
			Raise("'in <string>' requires string as left operand, not %s", value.TypeName(item))
		}
		return strings.Contains(value.Str(container), part)
	case *Iterator:
		at := Index(container.rest, item)
		if at < 0 {
			container.rest = nil
		}
		container.rest = container.rest[at+1:]
		return at >= 0
	}
	return Index(Items(container), item) >= 0
}

// Order compares two values, or raises if they have no order.
func Order(a, b Value) int {
	order, err := value.Compare(a, b)
	if err != nil {
		Defined(a, b)
		Check(err)
	}
	return order
}

// Sorted is Python's stable sorted(). The key may be nil.
func Sorted(engine Engine, items []Value, key func(Value) Value, reverse bool) []Value {
	type keyed struct{ key, item Value }
	rows := make([]keyed, len(items))
	for i, item := range items {
		rows[i] = (keyed{item, item})
		if key != nil {
			rows[i].key = key(item)
			engine.Meter().Value(rows[i].key, 1)
		}
	}
	slices.SortStableFunc(rows, func(a, b keyed) int {
		engine.Step()
		if reverse {
			return Order(b.key, a.key)
		}
		return Order(a.key, b.key)
	})
	return Map(rows, func(row keyed) Value { return row.item })
}

// Map returns the results of f for each item.
func Map[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

// Unpack returns the items of v, of which there must be count.
func Unpack(v Value, count int) []Value {
	items := Items(v)
	if len(items) != count {
		Raise("cannot unpack %d values into %d", len(items), count)
	}
	return items
}

// Contents returns the plain value in which a kind of the engine keeps its items, or else v. It uses nothing up.
func Contents(v Value) Value {
	switch v := v.(type) {
	case *Iterator:
		return value.Tuple(v.rest)
	case *Set:
		return v.members
	case *view:
		return v.dict
	case *Namespace:
		return v.Attributes
	case *Group:
		return v.List
	case Bytes:
		return string(v)
	}
	return v
}

// Count tells how many items v holds, if it is a collection. It does not count as a read of them.
func Count(v Value) int {
	switch v := Contents(v).(type) {
	case *value.Dict:
		return v.Len()
	case Range:
		return int(v.Len())
	default:
		items, _ := value.AsSequence(v)
		return len(items)
	}
}
