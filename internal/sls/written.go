package sls

// Editable returns a copy of the state, whose name and arguments the engine may replace when it fills their slots.
func (c *Chunk) Editable() *Chunk {
	editable := *c
	editable.written = c
	return &editable
}

// AsWritten returns the state as it was compiled, by which it is known from one run to the next.
func (c *Chunk) AsWritten() *Chunk {
	if c.written != nil {
		return c.written
	}
	return c
}
