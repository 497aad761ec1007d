package budget

import (
	"math/rand/v2"
	"reflect"
	"unsafe"
	"weak"

	"kmaster/internal/salt/value"
)

// What the parts of a value take, in bytes.
const (
	ItemSize    = 32 // with the number or the text's header that it points at
	EntrySize   = 96
	listSize    = 24
	dictSize    = 64
	foreignSize = 96
)

const (
	// sampleSize is how many bytes of small objects one that is followed stands for.
	sampleSize = 16 << 10
	// maxUnfolded bounds the text in one list or mapping, counted as often as it occurs. No single search, comparison
	// or hashing of it then takes long.
	maxUnfolded = 1 << 30
)

var sampleSeed = rand.Uint64()

// Track counts the object at p for as long as it is reachable, and once however often it is reported. So a template
// that builds a text piece by piece is charged for the text, and not for each earlier version of it.
func Track[T any](m *Meter, p *T, size int) {
	if m != nil && p != nil && size > 0 {
		m.track((*byte)(unsafe.Pointer(p)), size)
	}
}

func (m *Meter) track(p *byte, size int) {
	if m.untracked+size < grantStep/2 {
		m.untracked += size
		return
	}
	// Choosing by address gives the same answer each time.
	if size < sampleSize && int(mix(uint64(uintptr(unsafe.Pointer(p))))%sampleSize) >= size {
		return
	}
	if m.objects == nil {
		m.objects = map[weak.Pointer[byte]]int{}
	}
	object, size := weak.Make(p), max(size, sampleSize)
	if known := m.objects[object]; size > known {
		m.objects[object], m.tracked = size, m.tracked+size-known
	}
	m.checkUsage()
}

func mix(n uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	n = (n ^ sampleSeed) * odd
	return (n ^ n>>32) * odd >> 32
}

// sweep drops the objects that have been collected.
func (m *Meter) sweep() {
	for object, size := range m.objects {
		if object.Value() == nil {
			delete(m.objects, object)
			m.tracked -= size
		}
	}
	m.sweepAt = m.used() + m.used()/4 + 4*grantStep
}

// Text is Track for the bytes of a text, which lie in a block of the given size.
func (m *Meter) Text(text string, size int) { Track(m, unsafe.StringData(text), size) }

// Value is Track for a value, and for its parts down to a depth.
func (m *Meter) Value(v value.Value, depth int) {
	if m != nil {
		m.value(v, depth)
	}
}

// value returns the length of v, if that is a text.
func (m *Meter) value(v value.Value, depth int) (length int) {
	switch v := v.(type) {
	case string:
		m.Text(v, len(v))
		return len(v)
	case value.Markup:
		m.Text(string(v), len(v))
		return len(v)
	case *value.List:
		Track(m, v, listSize)
		m.items(v.Items, depth)
	case value.Tuple:
		m.items(v, depth)
	case *value.Dict:
		Track(m, v, dictSize+v.Len()*EntrySize)
		if depth > 0 {
			text := 0
			for key, item := range v.Inspect() {
				text += m.value(key, 0) + m.value(item, depth-1)
			}
			m.checkUnfolded(text)
		}
	case value.Foreign:
		if object := reflect.ValueOf(v); object.Kind() == reflect.Pointer {
			Track(m, (*byte)(object.UnsafePointer()), foreignSize)
		}
	}
	return 0
}

func (m *Meter) items(items []value.Value, depth int) {
	Track(m, unsafe.SliceData(items), cap(items)*ItemSize)
	if depth > 0 {
		text := 0
		for _, item := range items {
			text += m.value(item, depth-1)
		}
		m.checkUnfolded(text)
	}
}

func (m *Meter) checkUnfolded(text int) {
	m.Check()
	if text > maxUnfolded {
		m.Fail("the texts of a list or a mapping are past the size limit of %s", mebibytes(maxUnfolded))
	}
}

// Size is that of a value with each shared part counted as often as it occurs.
type Size struct{ Structure, Text int }

// Measure returns the size of v. It gives up once a copy of v would be past the memory limit, as that of a cycle is.
func (m *Meter) Measure(v value.Value) (size Size) {
	if m != nil {
		m.measure(v, &size, 0)
	}
	return size
}

func (m *Meter) measure(v value.Value, size *Size, depth int) {
	if size.Structure > m.pool.limits.Memory || depth > value.MaxDepth {
		return
	}
	switch v := v.(type) {
	case string:
		size.Text += len(v)
	case value.Markup:
		size.Text += len(v)
	case value.Secret:
		size.Text += v.Size()
	case value.Wrapper:
		_, inner, _ := v.Wrapped()
		m.measure(inner, size, depth+1)
	case *value.Dict:
		m.Check()
		size.Structure += dictSize + v.Len()*EntrySize
		for key, item := range v.Inspect() {
			m.measure(key, size, depth+1)
			m.measure(item, size, depth+1)
		}
	case *value.List, value.Tuple:
		m.Check()
		items, _ := value.AsSequence(v)
		size.Structure += listSize + len(items)*ItemSize
		for _, item := range items {
			m.measure(item, size, depth+1)
		}
	}
}

// Walk returns a traversal that spends what a copy takes.
func (m *Meter) Walk() *value.Walk {
	if m == nil {
		return &value.Walk{}
	}
	return &value.Walk{Visit: func(items, entries int) { m.Spend(dictSize + items*ItemSize + entries*EntrySize) }}
}

// Copy is value.DeepCopy within the budget.
func (m *Meter) Copy(v value.Value) value.Value {
	mark := m.Mark()
	dup := m.Walk().Copy(v)
	m.Rewind(mark)
	m.Value(dup, value.MaxDepth)
	return dup
}

// Merge is value.Merge within the budget.
func (m *Meter) Merge(dst, src *value.Dict, mergeLists bool) {
	if m == nil {
		value.Merge(dst, src, mergeLists)
		return
	}
	mark, walk := m.Mark(), m.Walk()
	walk.Grown = func(v value.Value) { m.value(v, 0) }
	walk.Merge(dst, src, mergeLists)
	m.Rewind(mark)
}
