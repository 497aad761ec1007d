package py

import (
	"slices"
	"unicode/utf8"

	"kmaster/internal/salt/value"
)

// Attributed is a kind of the engine that has attributes.
type Attributed interface {
	Attr(name string) (Value, bool)
}

// Object is a value of the program around the engine. See jinja.Object.
type Object interface {
	Member(name string) (Value, bool, error)
	Contains(name string) (bool, error)
}

// Method returns the named method of v, or nil.
func Method(v Value, name string) Builtin {
	switch v := v.(type) {
	case *value.Dict:
		if name == "move_to_end" && v.Ordered {
			return moveToEnd
		}
		return dictMethods[name]
	case string, value.Secret:
		return stringMethod(name)
	case value.Markup:
		return markupMethod(name)
	case *value.List:
		return listMethods[name]
	case value.Tuple, Range:
		return tupleMethods[name]
	case *Set:
		return setMethods[name]
	case Bytes:
		return bytesMethods[name]
	case float64:
		return floatMethods[name]
	case int:
		return intMethods[name]
	}
	return nil
}

// OwnAttr returns an attribute of v, never an item.
func OwnAttr(v Value, name string) (Value, bool) {
	if method := Method(v, name); method != nil {
		return &Function{name, method, v}, true
	}
	switch v := v.(type) {
	case *Undefined:
		Defined(v)
	case Attributed:
		return v.Attr(name)
	case Object:
		member, ok, err := v.Member(name)
		Check(err)
		return member, ok
	}
	return nil, false
}

// Attr is v.name: an attribute, or else an item.
func Attr(v Value, name string) Value {
	if found, ok := OwnAttr(v, name); ok {
		return found
	}
	if dict, ok := v.(*value.Dict); ok {
		if found, ok := dict.LookupText(name); ok {
			return found
		}
	}
	return Missing(v, name)
}

// Item is v[key]: an item, or else an attribute.
func Item(v, key Value) Value {
	Defined(v)
	if dict, ok := v.(*value.Dict); ok {
		Defined(key)
		if value.Hashable(key) {
			if found, ok := dict.Lookup(key); ok {
				return found
			}
		}
	}
	if index, ok := value.AsInt(key); ok {
		if found, ok := itemAt(v, index); ok {
			return found
		}
	} else if name, ok := value.AsString(key); ok {
		if found, ok := OwnAttr(v, name); ok {
			return found
		}
	}
	if undefined, ok := key.(*Undefined); ok {
		return undefined
	}
	return Missing(v, key)
}

func itemAt(v Value, index int) (Value, bool) {
	if !Indexable(v) {
		return nil, false
	}
	length := Len(v)
	if index < 0 {
		index += length
	}
	if index < 0 || index >= length {
		return nil, false
	}
	if r, ok := v.(Range); ok {
		return r.Start + index*r.Step, true
	}
	if text, ok := value.AsString(v); ok {
		return Like(v, runeSlice(text, index, index+1)), true
	}
	return Items(v)[index], true
}

// Indexable reports whether v has items by position.
func Indexable(v Value) bool {
	switch v.(type) {
	case string, value.Markup, value.Secret, value.Tuple, *value.List, Range, *Group:
		return true
	}
	return false
}

// runeSlice is text[from:to], counted in characters.
func runeSlice(text string, from, to int) string {
	text = text[runeOffset(text, from):]
	return text[:runeOffset(text, to-from)]
}

func runeOffset(text string, count int) int {
	for offset := range text {
		count--
		if count < 0 {
			return offset
		}
	}
	return len(text)
}

// Slice is v[from:to:step]. A bound that is left out is nil.
func Slice(v, from, to, step Value) Value {
	if !Indexable(v) {
		Defined(v)
		Raise("'%s' object cannot be sliced", value.TypeName(v))
	}
	picks := slicePositions(Len(v), from, to, step)
	if text, ok := value.AsString(v); ok {
		if picks.Step == 1 {
			return Like(v, runeSlice(text, picks.Start, picks.Stop))
		}
		return Like(v, string(pick([]rune(text), picks)))
	}
	switch v := v.(type) {
	case *value.List:
		return value.NewList(pick(v.Items, picks)...)
	case Range:
		return Range{add(v.Start, multiply(picks.Start, v.Step)), add(v.Start, multiply(picks.Stop, v.Step)), multiply(v.Step, picks.Step)}
	}
	return value.Tuple(pick(Items(v), picks))
}

func pick[T any](items []T, positions Range) []T {
	picked := make([]T, positions.Len())
	for i := range picked {
		picked[i] = items[positions.Start+i*positions.Step]
	}
	return picked
}

func slicePositions(length int, from, to, step Value) Range {
	stride := sliceBound(step, 1)
	if stride == 0 {
		Raise("slice step cannot be zero")
	}
	low, high := 0, length
	if stride < 0 {
		low, high = -1, length-1
	}
	ends := []int{low, high}
	if stride < 0 {
		slices.Reverse(ends)
	}
	for i, bound := range []Value{from, to} {
		if bound != nil {
			at := sliceBound(bound, 0)
			if at < 0 {
				at += length
			}
			ends[i] = min(max(at, low), high)
		}
	}
	return Range{ends[0], ends[1], stride}
}

func sliceBound(bound Value, fallback int) int {
	if bound == nil {
		return fallback
	}
	at, ok := value.AsInt(bound)
	if !ok {
		Defined(bound)
		Raise("slice indices must be integers or None, not %s", value.TypeName(bound))
	}
	return at
}

func width(text string) int { return utf8.RuneCountInString(text) }
