package value

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strings"
)

// Below this size, scanning the entries beats building and probing an index.
const indexedFrom = 21

// Dict is a mutable mapping that keeps insertion order, shared by reference. A nil *Dict reads as empty.
// Keys must be Hashable; as in Python, 1, 1.0 and True are one key.
type Dict struct {
	// Ordered marks Python's OrderedDict, which Salt uses for pillar and SLS data.
	// It prints differently, and the yaml filter does not sort it.
	Ordered bool

	entries []entry
	index   map[any]int
	watch   *watch // nil unless watched; a value is read only through valueAt
}

type entry struct{ key, value Value }

type tupleKey string

// NewDict returns a dict of the given keys and values, which alternate.
func NewDict(keysAndValues ...Value) *Dict {
	d := &Dict{entries: make([]entry, 0, len(keysAndValues)/2)}
	if cap(d.entries) >= indexedFrom {
		d.index = make(map[any]int, cap(d.entries))
	}
	for i := 0; i+1 < len(keysAndValues); i += 2 {
		d.Set(keysAndValues[i], keysAndValues[i+1])
	}
	return d
}

// ForeignKey is a Foreign value that may be a key. Go's == must tell whether two are equal.
type ForeignKey interface {
	Foreign
	IsKey()
}

// Hashable reports whether v may be a key.
func Hashable(v Value) bool { return new(Walk).hashable(v) }

func (w *Walk) hashable(v Value) bool {
	switch v := v.(type) {
	case nil, bool, int, float64, string, Markup, Secret, ForeignKey:
		return true
	case Tuple:
		w.Enter(len(v))
		defer w.Leave()
		return !slices.ContainsFunc(v, func(item Value) bool { return !w.hashable(item) })
	}
	return false
}

// identity maps keys that Python treats as equal to one comparable Go value.
func identity(key Value) any {
	switch k := key.(type) {
	case bool:
		if k {
			return 1
		}
		return 0
	case float64:
		if k == math.Trunc(k) && math.Abs(k) < 1<<62 {
			return int(k)
		}
	case Markup:
		return string(k)
	case Secret:
		return k.Reveal()
	case Tuple:
		parts := make([]string, len(k))
		size := 0
		for i, item := range k {
			if inner, ok := identity(item).(tupleKey); ok {
				parts[i] = string(inner)
			} else {
				parts[i] = Repr(identity(item))
			}
			size += len(parts[i])
			CheckText(size)
		}
		return tupleKey("(" + strings.Join(parts, ",") + ")")
	}
	return key
}

func (d *Dict) find(key Value) int {
	if d == nil {
		return -1
	}
	if text, ok := key.(string); ok {
		return d.findText(text)
	}
	id := identity(key)
	if d.index != nil {
		if at, ok := d.index[id]; ok {
			return at
		}
		return -1
	}
	for at := range d.entries {
		if identity(d.entries[at].key) == id {
			return at
		}
	}
	return -1
}

// findText is find for the commonest kind of key, without boxing it.
func (d *Dict) findText(text string) int {
	if d.index != nil {
		if at, ok := d.index[text]; ok {
			return at
		}
		return -1
	}
	for at := range d.entries {
		key, ok := d.entries[at].key.(string)
		if !ok {
			key, ok = AsString(d.entries[at].key)
		}
		if ok && key == text {
			return at
		}
	}
	return -1
}

// LookupText is Lookup for a key that is not yet a Value. It does not allocate.
func (d *Dict) LookupText(key string) (Value, bool) {
	if d != nil {
		if at := d.findText(key); at >= 0 {
			return d.valueAt(at), true
		}
		if d.watch != nil {
			d.watch.miss(key)
		}
	}
	return nil, false
}

// Len returns the number of entries.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// Lookup returns the value of key, and whether the key is present.
func (d *Dict) Lookup(key Value) (Value, bool) {
	if at := d.find(key); at >= 0 {
		return d.valueAt(at), true
	}
	if d != nil && d.watch != nil {
		d.watch.miss(key)
	}
	return nil, false
}

// Get returns the value of key, or nil.
func (d *Dict) Get(key Value) Value {
	v, _ := d.Lookup(key)
	return v
}

// Has reports whether key is present.
func (d *Dict) Has(key Value) bool {
	found := d.find(key) >= 0
	switch {
	case d == nil || d.watch == nil:
	case found:
		d.watch.hit(key)
	default:
		d.watch.miss(key)
	}
	return found
}

// Set adds key at the end, or replaces its value in place.
func (d *Dict) Set(key, v Value) {
	d.beforeChange()
	if at := d.find(key); at >= 0 {
		d.entries[at].value = v
		return
	}
	d.entries = append(d.entries, entry{key, v})
	if d.index != nil {
		d.index[identity(key)] = len(d.entries) - 1
	} else if len(d.entries) >= indexedFrom {
		d.index = make(map[any]int, 2*len(d.entries))
		d.reindex(0)
	}
}

// Delete removes key and returns the value it had.
func (d *Dict) Delete(key Value) (Value, bool) {
	at := d.find(key)
	if at < 0 {
		return nil, false
	}
	v := d.valueAt(at)
	d.beforeChange()
	d.entries = slices.Delete(d.entries, at, at+1)
	if d.index != nil {
		delete(d.index, identity(key))
		d.reindex(at)
	}
	return v, true
}

func (d *Dict) reindex(from int) {
	for at := from; at < len(d.entries); at++ {
		d.index[identity(d.entries[at].key)] = at
	}
}

// At returns the i-th entry.
func (d *Dict) At(i int) (key, v Value) { return d.entries[i].key, d.valueAt(i) }

// All yields the entries in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		// The length is read each time, since the caller may delete entries.
		for i := 0; i < d.Len() && yield(d.At(i)); {
			i++
		}
	}
}

// Inspect is All for our own use: it does not count as a read of the entries.
func (d *Dict) Inspect() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < d.Len() && yield(d.entries[i].key, d.entries[i].value); {
			i++
		}
	}
}

// Keys returns the keys in order.
func (d *Dict) Keys() []Value {
	d.ReadKeys()
	keys := make([]Value, d.Len())
	for i := range keys {
		keys[i] = d.entries[i].key
	}
	return keys
}

// Values returns the values in order.
func (d *Dict) Values() []Value {
	values := make([]Value, d.Len())
	for i := range values {
		values[i] = d.valueAt(i)
	}
	return values
}

// Pairs returns the entries in order, each as a Tuple of key and value.
func (d *Dict) Pairs() []Value {
	pairs := make([]Value, d.Len())
	flat := make([]Value, 2*len(pairs))
	for i := range pairs {
		flat[2*i], flat[2*i+1] = d.At(i)
		pairs[i] = Tuple(flat[2*i : 2*i+2 : 2*i+2])
	}
	return pairs
}

// Clear removes every entry.
func (d *Dict) Clear() {
	d.beforeChange()
	d.entries, d.index = nil, nil
}

// Update sets every entry of other.
func (d *Dict) Update(other *Dict) {
	if other.Len() > 0 {
		d.entries = slices.Grow(d.entries, other.Len())
	}
	for i := range other.Len() {
		d.Set(other.transfer(i, d))
	}
}

// Copy returns a shallow copy.
func (d *Dict) Copy() *Dict {
	if d == nil {
		return &Dict{}
	}
	return &Dict{Ordered: d.Ordered, entries: slices.Clone(d.entries), index: maps.Clone(d.index), watch: d.forCopy()}
}
