package py

import (
	"errors"
	"fmt"

	"kmaster/internal/value"
)

// Undefined stands for something missing. It may be passed around, but any use of it is an error.
type Undefined struct {
	// Hint is the whole message, if set.
	Hint string
	// Owner is the type of the value that lacks Key. It is empty for a variable.
	Owner string
	Key   Value
	// Blank marks the result of an inline if without else, which is false, empty, and prints as nothing.
	Blank bool
}

// Missing returns the undefined value for a key that owner lacks.
func Missing(owner, key Value) *Undefined {
	if owner == nil {
		return &Undefined{Owner: "None", Key: key}
	}
	return &Undefined{Owner: value.TypeName(owner) + " object", Key: key}
}

// Err tells what is missing.
func (u *Undefined) Err() error {
	switch key := u.Key.(type) {
	case value.Secret:
		return fmt.Errorf("'%s' has no attribute '%s'", u.Owner, key)
	case string, value.Markup:
		if u.Owner == "" {
			return fmt.Errorf("'%s' is undefined", key)
		}
		return fmt.Errorf("'%s' has no attribute %s", u.Owner, value.Repr(key))
	}
	if u.Hint != "" {
		return errors.New(u.Hint)
	}
	return fmt.Errorf("%s has no element %s", u.Owner, value.Repr(u.Key))
}

// use raises the error of any undefined value but a blank one.
func (u *Undefined) use() {
	if !u.Blank {
		Check(u.Err())
	}
}

// TypeName implements value.Strict.
func (*Undefined) TypeName() string { return "Undefined" }

// Repr implements value.Strict.
func (*Undefined) Repr() string { return "Undefined" }

// Str implements value.Strict.
func (u *Undefined) Str() string {
	u.use()
	return ""
}

// Truth implements value.Strict.
func (u *Undefined) Truth() bool {
	u.use()
	return false
}

// Equal implements value.Strict.
func (u *Undefined) Equal(other Value) bool {
	u.use()
	second, ok := other.(*Undefined)
	if ok {
		second.use()
	}
	return ok
}

// IsUndefined reports whether v is undefined.
func IsUndefined(v Value) bool {
	_, undefined := v.(*Undefined)
	return undefined
}

// Defined raises the error of the first undefined value, if there is one.
func Defined(values ...Value) {
	for _, v := range values {
		if u, ok := v.(*Undefined); ok {
			Check(u.Err())
		}
	}
}

// Sequence is a kind of the engine that holds items, such as a range.
type Sequence interface {
	value.Foreign
	// Items returns the items, which the caller must not change. It uses up an iterator.
	Items() []Value
}

// Plain returns a deep copy of v that holds only the kinds of package value.
func Plain(v Value) Value { return plain(v, &value.Walk{}, true) }

// Unordered is like Plain, but no mapping of the copy is an OrderedDict.
func Unordered(v Value) Value { return plain(v, &value.Walk{}, false) }

func plain(v Value, walk *value.Walk, keepOrdered bool) Value {
	each := func(items []Value) []Value {
		walk.Enter(len(items))
		defer walk.Leave()
		dup := make([]Value, len(items))
		for i, item := range items {
			dup[i] = plain(item, walk, keepOrdered)
		}
		return dup
	}
	switch v := v.(type) {
	case *value.List:
		return value.NewList(each(v.Items)...)
	case value.Tuple:
		return value.Tuple(each(v))
	case *value.Dict:
		dup := v.Copy()
		dup.Ordered = dup.Ordered && keepOrdered
		for i, item := range each(v.Values()) {
			key, _ := v.At(i)
			dup.Set(key, item)
		}
		return dup
	case Sequence:
		return value.NewList(each(v.Items())...)
	case value.Foreign:
		Defined(v)
		Raise("a value of type %s is not data", v.TypeName())
	}
	return v
}
