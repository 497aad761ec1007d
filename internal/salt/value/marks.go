package value

import (
	"slices"
	"sync"
	"sync/atomic"
)

// maxMisses bounds the keys that a Mark remembers.
const maxMisses = 1000

// Mark follows one entry of a mapping through copies and merges, to learn whether anything reads it. Taking its
// value, asking for its key and listing or counting the keys are reads.
type Mark struct {
	key  Value
	read atomic.Bool

	mu     sync.Mutex
	missed []string
}

// Mark starts to follow the entry with the given key.
func (d *Dict) Mark(key Value) *Mark {
	mark := &Mark{key: key}
	d.addMark(mark)
	return mark
}

// Read reports whether the entry has been read.
func (m *Mark) Read() bool { return m.read.Load() }

// Missed returns the keys that were looked up in the entry's mapping and not found.
func (m *Mark) Missed() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.missed)
}

// addMark makes a new watch, since copies of the dict share the old one.
func (d *Dict) addMark(mark *Mark) {
	var w watch
	if d.watch != nil {
		w = *d.watch
	}
	if !slices.Contains(w.marks, mark) {
		w.marks = append(slices.Clip(w.marks), mark)
		d.watch = &w
	}
}

// transfer returns the i-th entry for dst to take over. That moves its marks, and does not count as a read.
func (d *Dict) transfer(i int, dst *Dict) (key, v Value) {
	e := d.entries[i]
	if d.watch != nil {
		d.watch.record(e.key)
		d.watch.beforeRead(e)
		for _, mark := range d.watch.marks {
			if Equal(mark.key, e.key) {
				dst.addMark(mark)
			}
		}
	}
	return e.key, e.value
}

// ReadKeys counts as a read of every marked entry.
func (d *Dict) ReadKeys() {
	if d != nil && d.watch != nil {
		for _, mark := range d.watch.marks {
			mark.read.Store(true)
		}
	}
}

func (w *watch) hit(key Value) {
	for _, mark := range w.marks {
		if Equal(mark.key, key) {
			mark.read.Store(true)
		}
	}
}

func (w *watch) miss(key Value) {
	text, ok := key.(string)
	if !ok {
		return
	}
	for _, mark := range w.marks {
		mark.mu.Lock()
		if len(mark.missed) < maxMisses && !slices.Contains(mark.missed, text) {
			mark.missed = append(mark.missed, text)
		}
		mark.mu.Unlock()
	}
}
