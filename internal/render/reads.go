package render

import "kmaster/internal/value"

// WatchGrains records in reads which grains are read from now on, by templates or by state functions.
func (r *Renderer) WatchGrains(reads *value.Reads) {
	reads.Watch(r.node.Grains)
	reads.Watch(r.opts) // it repeats the id
}
