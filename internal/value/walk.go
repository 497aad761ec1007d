package value

import "fmt"

const (
	// MaxDepth bounds how deeply values nest.
	MaxDepth = 200
	// MaxText bounds the size of one text, in bytes.
	MaxText = 64 << 20
	// maxVisits bounds one traversal. Shared references let a small value unfold into a huge one.
	maxVisits = 1 << 24
)

// LimitError is the panic with which a traversal gives up on a cyclic or enormous value, or on a locked secret.
// The template engine and the state engine turn it into an error.
type LimitError struct{ Message string }

func (e LimitError) Error() string { return e.Message }

// CheckText panics with a LimitError if a text of the given size is past MaxText.
func CheckText(size int) {
	if size > MaxText {
		panic(LimitError{fmt.Sprintf("a text is past the size limit of %d MiB", MaxText>>20)})
	}
}

// CatchLimit turns a LimitError panic into *err. It must be deferred.
func CatchLimit(err *error) {
	switch caught := recover().(type) {
	case nil:
	case LimitError:
		*err = caught
	default:
		panic(caught)
	}
}

// Walk is the budget of a traversal in another package. The zero Walk is ready for use.
type Walk struct{ walk }

// Enter accounts for a container of the given size. It panics with a LimitError past the limits.
func (w *Walk) Enter(size int) { w.enter(size) }

// Leave undoes the nesting of Enter.
func (w *Walk) Leave() { w.leave() }

// walk is the budget of one traversal.
type walk struct{ depth, visits int }

func newWalk() *walk { return &walk{} }

func (w *walk) enter(size int) {
	w.depth++
	w.visits += size + 1
	if w.depth > MaxDepth {
		panic(LimitError{fmt.Sprintf("a value contains itself or is past the nesting limit of %d", MaxDepth)})
	}
	if w.visits > maxVisits {
		panic(LimitError{fmt.Sprintf("a value is past the size limit of %d elements", maxVisits)})
	}
}

func (w *walk) leave() { w.depth-- }

// DeepCopy returns a copy of v that shares nothing mutable with it.
func DeepCopy(v Value) Value { return newWalk().copy(v, nil) }

func (w *walk) copy(v Value, witness *Witness) Value {
	switch v := v.(type) {
	case Secret:
		if witness != nil {
			v.witness = witness
		}
		return v
	case *List:
		return &List{Items: w.copyItems(v.Items, witness)}
	case Tuple:
		return Tuple(w.copyItems(v, witness))
	case *Dict:
		w.enter(v.Len())
		defer w.leave()
		dup := v.Copy()
		for i := range dup.entries {
			dup.entries[i].value = w.copy(dup.entries[i].value, witness)
		}
		return dup
	}
	return v
}

func (w *walk) copyItems(items []Value, witness *Witness) []Value {
	w.enter(len(items))
	defer w.leave()
	dup := make([]Value, len(items))
	for i, item := range items {
		dup[i] = w.copy(item, witness)
	}
	return dup
}

// Equal is Python's ==.
func Equal(a, b Value) bool { return newWalk().equal(a, b) }

func (w *walk) equal(a, b Value) bool {
	if strict, ok := b.(Strict); ok {
		return strict.Equal(a)
	}
	switch a := a.(type) {
	case Strict:
		return a.Equal(b)
	case *List:
		b, ok := b.(*List)
		return ok && (a == b || w.equalItems(a.Items, b.Items))
	case Tuple:
		b, ok := b.(Tuple)
		return ok && w.equalItems(a, b)
	case *Dict:
		b, ok := b.(*Dict)
		return ok && (a == b || w.equalDicts(a, b))
	}
	if _, ok := b.(Tuple); ok {
		return false
	}
	return identity(a) == identity(b)
}

func (w *walk) equalItems(a, b []Value) bool {
	if len(a) != len(b) {
		return false
	}
	w.enter(len(a))
	defer w.leave()
	for i := range a {
		if !w.equal(a[i], b[i]) {
			return false
		}
	}
	return true
}

func (w *walk) equalDicts(a, b *Dict) bool {
	if a.Len() != b.Len() {
		return false
	}
	w.enter(a.Len())
	defer w.leave()
	for key, v := range a.All() {
		if other, ok := b.Lookup(key); !ok || !w.equal(v, other) {
			return false
		}
	}
	return true
}
