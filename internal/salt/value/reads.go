package value

import (
	"maps"
	"slices"
)

// Reads records the text keys whose values were taken from the dicts that it watches, or from copies of them.
// Asking which keys a dict has is not a read. It is not safe for concurrent use.
type Reads struct{ keys map[string]bool }

// Watch records the reads of d from now on.
func (r *Reads) Watch(d *Dict) { d.watch = &watch{reads: r} }

// Add records a read of key.
func (r *Reads) Add(key string) {
	if r.keys == nil {
		r.keys = map[string]bool{}
	}
	r.keys[key] = true
}

// Keys returns the keys that were read, sorted.
func (r *Reads) Keys() []string { return slices.Sorted(maps.Keys(r.keys)) }

// watch is the observers of a dict. It never changes.
type watch struct {
	reads *Reads // may be nil
	marks []*Mark

	history *History // may be nil
}

func (w *watch) record(key Value) {
	if text, ok := key.(string); ok && w.reads != nil {
		w.reads.Add(text)
	}
}

func (d *Dict) valueAt(i int) Value {
	if d.watch != nil {
		d.watch.record(d.entries[i].key)
		d.watch.hit(d.entries[i].key)
		d.watch.beforeRead(d.entries[i])
	}
	return d.entries[i].value
}
