package sls

// Early reports whether the state's order puts it ahead of all that have none.
func (c *Chunk) Early() bool { return c.Order < firstOrder }
