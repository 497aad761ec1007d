package state

import "kmaster/internal/salt/sls"

// AreTransient reports whether a run of these states is only a task, such as a reboot: one of them is Transient, and
// the others at most look at the node. Such a run leaves nothing that a repair or an older revision could take back.
func (c Catalog) AreTransient(chunks []*sls.Chunk) (transient bool) {
	for _, chunk := range chunks {
		switch traits := c.Traits(chunk.FunctionName()); {
		case traits.Transient:
			transient = true
		case traits.Subject != Probe && traits.Subject != Nothing:
			return false
		}
	}
	return transient
}
