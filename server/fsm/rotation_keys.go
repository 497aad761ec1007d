package fsm

import storepb "kmaster/proto/kmaster/store/v1"

// createKey keeps the first key of a name.
func (c *change) createKey(key *storepb.SealedKey) {
	if c.keys[key.Name] != nil {
		return
	}
	if c.version >= 2 {
		key.Created = c.now
	}
	c.keys[key.Name] = key
}
