package value

import "fmt"

const (
	// MaxDepth bounds how deeply values nest.
	MaxDepth = 200
	// MaxText bounds the size of one text, in bytes.
	MaxText = 64 << 20
	// maxVisits bounds one traversal. Shared references let a small value unfold into a huge one.
	maxVisits = 1 << 24
	// bytesPerVisit makes the comparison of a long text count as several visits.
	bytesPerVisit = 1 << 10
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

// Walk is the budget of one traversal. The zero Walk is ready for use.
type Walk struct {
	// Visit, which may be nil, is told of the items of lists and the entries of mappings that are about to be made.
	Visit func(items, entries int)
	// Grown, which may be nil, is told of each mapping or list that a merge has added to.
	Grown func(Value)

	depth, visits int
}

func (w *Walk) visit(items, entries int) {
	if w.Visit != nil {
		w.Visit(items, entries)
	}
}

// Enter accounts for a container of the given size. It panics with a LimitError past the limits.
func (w *Walk) Enter(size int) {
	w.depth++
	if w.depth > MaxDepth {
		panic(errTooDeep)
	}
	w.count(size + 1)
}

var errTooDeep = LimitError{fmt.Sprintf("a value contains itself or is past the nesting limit of %d", MaxDepth)}

func (w *Walk) count(visits int) {
	w.visits += visits
	if w.visits > maxVisits {
		panic(LimitError{fmt.Sprintf("a value is past the size limit of %d elements", maxVisits)})
	}
}

// Leave undoes the nesting of Enter.
func (w *Walk) Leave() { w.depth-- }

// Map returns a copy of a list, a tuple or a mapping, with f's result in place of each item. Anything else is
// returned as it is.
func (w *Walk) Map(v Value, f func(Value) Value) Value {
	each := func(items []Value) []Value {
		w.Enter(len(items))
		defer w.Leave()
		mapped := make([]Value, len(items))
		for i, item := range items {
			mapped[i] = f(item)
		}
		return mapped
	}
	switch v := v.(type) {
	case *List:
		return &List{Items: each(v.Items)}
	case Tuple:
		return Tuple(each(v))
	case *Dict:
		dup := v.Copy()
		for i, item := range each(v.Values()) {
			dup.entries[i].value = item
		}
		return dup
	}
	return v
}

// DeepCopy returns a copy of v that shares nothing mutable with it.
func DeepCopy(v Value) Value { return new(Walk).copy(v, nil) }

// Copy is DeepCopy within w.
func (w *Walk) Copy(v Value) Value { return w.copy(v, nil) }

func (w *Walk) copy(v Value, counter *ReadCounter) Value {
	switch v := v.(type) {
	case Secret:
		if counter != nil {
			v.counter = counter
		}
		return v
	case *List:
		return &List{Items: w.copyItems(v.Items, counter)}
	case Tuple:
		return Tuple(w.copyItems(v, counter))
	case *Dict:
		w.Enter(v.Len())
		defer w.Leave()
		w.visit(0, v.Len())
		dup := v.Copy()
		for i := range dup.entries {
			dup.entries[i].value = w.copy(dup.entries[i].value, counter)
		}
		return dup
	}
	return v
}

func (w *Walk) copyItems(items []Value, counter *ReadCounter) []Value {
	w.Enter(len(items))
	defer w.Leave()
	w.visit(len(items), 0)
	dup := make([]Value, len(items))
	for i, item := range items {
		dup[i] = w.copy(item, counter)
	}
	return dup
}

// Equal is Python's ==.
func Equal(a, b Value) bool { return new(Walk).equal(a, b) }

// Equal is the function Equal within w, so that a search as a whole has one limit.
func (w *Walk) Equal(a, b Value) bool { return w.equal(a, b) }

func (w *Walk) equal(a, b Value) bool {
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
	case string:
		if b, ok := b.(string); ok && len(a) == len(b) {
			w.count(len(a) / bytesPerVisit)
		}
	}
	if _, ok := b.(Tuple); ok {
		return false
	}
	return identity(a) == identity(b)
}

func (w *Walk) equalItems(a, b []Value) bool {
	if len(a) != len(b) {
		return false
	}
	w.Enter(len(a))
	defer w.Leave()
	for i := range a {
		if !w.equal(a[i], b[i]) {
			return false
		}
	}
	return true
}

func (w *Walk) equalDicts(a, b *Dict) bool {
	if a.Len() != b.Len() {
		return false
	}
	w.Enter(a.Len())
	defer w.Leave()
	for key, v := range a.All() {
		if other, ok := b.Lookup(key); !ok || !w.equal(v, other) {
			return false
		}
	}
	return true
}
