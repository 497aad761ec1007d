package py

import (
	"kmaster/internal/salt/value"
)

// Plain returns a deep copy of v that holds only the kinds of package value.
func Plain(v Value) Value { return plain(v, true) }

// Unordered is like Plain, but no mapping of the copy is an OrderedDict.
func Unordered(v Value) Value { return plain(v, false) }

func plain(v Value, keepOrdered bool) Value {
	var walk value.Walk
	var convert func(Value) Value
	convert = func(v Value) Value {
		switch kind := v.(type) {
		case Sequence:
			v = value.NewList(kind.Items()...)
		case value.Foreign:
			Defined(v)
			Raise("a value of type %s is not data", kind.TypeName())
		}
		dup := walk.Map(v, convert)
		if dict, ok := dup.(*value.Dict); ok && !keepOrdered {
			dict.Ordered = false
		}
		return dup
	}
	return convert(v)
}
