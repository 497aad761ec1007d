package value

import (
	"maps"
	"slices"
)

// Reads records the text keys whose values were taken from the dicts that it watches, or from copies of them.
// Asking which keys a dict has is not a read. It is not safe for concurrent use.
type Reads struct{ keys map[string]bool }

// Watch records the reads of d from now on.
func (r *Reads) Watch(d *Dict) { d.reads = r }

// Add records a read of key.
func (r *Reads) Add(key string) {
	if r.keys == nil {
		r.keys = map[string]bool{}
	}
	r.keys[key] = true
}

// Keys returns the keys that were read, sorted.
func (r *Reads) Keys() []string { return slices.Sorted(maps.Keys(r.keys)) }

func (d *Dict) valueAt(i int) Value {
	if d.reads != nil {
		if key, ok := d.entries[i].key.(string); ok {
			d.reads.Add(key)
		}
	}
	return d.entries[i].value
}
