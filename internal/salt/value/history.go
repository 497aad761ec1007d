package value

import (
	"maps"
	"slices"
)

// History takes back changes to some dicts, and to all that is in them. A value can only be changed once it has been
// taken from its dict, so the cost follows what is read, and not what there is. It is not safe for concurrent use.
type History struct {
	versions []version
	dropped  int          // versions before the first
	saved    map[any]bool // the dicts and lists that have a version since the last Now
	watch    *watch       // for the dicts that have no other
}

// version is the earlier content of a dict or a list.
type version struct {
	dict    *Dict
	entries []entry
	index   map[any]int

	list  *List
	items []Value
}

// Checkpoint is a point in a History.
type Checkpoint int

// NewHistory starts to follow the given dicts.
func NewHistory(roots ...*Dict) *History {
	h := &History{saved: map[any]bool{}}
	h.watch = &watch{history: h}
	for _, root := range roots {
		h.track(root)
	}
	return h
}

// Now returns a checkpoint to come back to. After it, a list must be taken from its dict again before it is changed.
func (h *History) Now() Checkpoint {
	if len(h.saved) > 0 {
		h.saved = map[any]bool{}
	}
	return Checkpoint(h.dropped + len(h.versions))
}

// Forget gives up all checkpoints before the present.
func (h *History) Forget() { h.dropped, h.versions = int(h.Now()), nil }

// Rewind takes back all changes since a checkpoint.
func (h *History) Rewind(to Checkpoint) { h.rewind(to) }

// Visit runs read with the values as they were at a checkpoint, and then brings back the present.
func (h *History) Visit(then Checkpoint, read func()) {
	later := h.rewind(then)
	read()
	h.rewind(then)
	for i := range later {
		later[i].swap()
	}
	h.versions = append(h.versions, later...)
}

// rewind returns the versions that lead forward again.
func (h *History) rewind(to Checkpoint) []version {
	at := min(max(int(to)-h.dropped, 0), len(h.versions))
	later := h.versions[at:]
	for i := range slices.Backward(later) {
		later[i].swap()
	}
	h.versions = slices.Clip(h.versions[:at])
	h.Now()
	return later
}

func (v *version) swap() {
	if v.dict != nil {
		v.dict.entries, v.entries = v.entries, v.dict.entries
		v.dict.index, v.index = v.index, v.dict.index
	} else {
		v.list.Items, v.items = v.items, v.list.Items
	}
}

// track prepares for changes to a value that is handed out. A dict saves itself before a change; a list cannot, so it is saved now.
func (h *History) track(v Value) {
	var items []Value
	switch v := v.(type) {
	case *Dict:
		if v != nil && v.watch == nil {
			v.watch = h.watch
		} else if v != nil && v.watch.history != h {
			v.watch = &watch{reads: v.watch.reads, marks: v.watch.marks, history: h}
		}
	case Tuple:
		items = v
	case *List:
		if !h.saved[v] {
			h.saved[v], items = true, v.Items
			h.versions = append(h.versions, version{list: v, items: slices.Clone(items)})
		}
	}
	for _, item := range items {
		h.track(item)
	}
}

// beforeChange saves a dict that has a history.
func (d *Dict) beforeChange() {
	if d.watch == nil || d.watch.history == nil || d.watch.history.saved[d] {
		return
	}
	h := d.watch.history
	h.saved[d] = true
	h.versions = append(h.versions, version{dict: d, entries: slices.Clone(d.entries), index: maps.Clone(d.index)})
}

// beforeRead notes that the value of an entry is about to leave the dict.
func (w *watch) beforeRead(e entry) {
	if w.history != nil {
		w.history.track(e.value)
	}
}

// forCopy returns the watch of a shallow copy of d. That shares the values of d, but has no history of its own.
func (d *Dict) forCopy() *watch {
	w := d.watch
	if w == nil || w.history == nil {
		return w
	}
	for _, e := range d.entries {
		w.beforeRead(e)
	}
	if w.reads == nil && w.marks == nil {
		return nil
	}
	return &watch{reads: w.reads, marks: w.marks}
}
