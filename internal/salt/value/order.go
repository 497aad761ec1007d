package value

import (
	"cmp"
	"fmt"
	"strings"
)

// UnorderedError tells that Python defines no order between two values.
type UnorderedError struct{ Left, Right Value }

func (e UnorderedError) Error() string {
	return fmt.Sprintf("cannot order '%s' and '%s'", TypeName(e.Left), TypeName(e.Right))
}

// AsInt returns an integer, or a boolean as 0 or 1.
func AsInt(v Value) (int, bool) {
	switch v := v.(type) {
	case int:
		return v, true
	case bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// AsFloat returns any number as a float.
func AsFloat(v Value) (float64, bool) {
	if f, ok := v.(float64); ok {
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// Compare orders numbers, texts, lists and tuples as Python does. Its error is an UnorderedError.
func Compare(a, b Value) (int, error) { return new(Walk).compare(a, b) }

func (w *Walk) compare(a, b Value) (int, error) {
	switch left := a.(type) {
	case int, bool, float64:
		x, leftIsInt := AsInt(a)
		if y, ok := AsInt(b); ok && leftIsInt {
			return cmp.Compare(x, y), nil
		}
		if y, ok := AsFloat(b); ok {
			x, _ := AsFloat(a)
			return cmp.Compare(x, y), nil
		}
	case string, Markup, Secret:
		if right, ok := AsString(b); ok {
			return strings.Compare(Str(a), right), nil
		}
	case *List:
		if right, ok := b.(*List); ok {
			return w.compareItems(left.Items, right.Items)
		}
	case Tuple:
		if right, ok := b.(Tuple); ok {
			return w.compareItems(left, right)
		}
	}
	return 0, UnorderedError{a, b}
}

func (w *Walk) compareItems(a, b []Value) (int, error) {
	shared := min(len(a), len(b))
	w.Enter(shared)
	defer w.Leave()
	for i := range shared {
		if !w.equal(a[i], b[i]) {
			return w.compare(a[i], b[i])
		}
	}
	return cmp.Compare(len(a), len(b)), nil
}
