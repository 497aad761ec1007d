package sls

import (
	"kmaster/internal/salt/value"
)

// Fill replaces the state's name and arguments with those that its slots have come to.
func (c *Chunk) Fill(name string, args *value.Dict) {
	if c.written == nil {
		c.written = new(*c)
	}
	c.Name, c.Args = name, args
}

// AsWritten returns the state as it was compiled, by which it is known from one run to the next.
func (c *Chunk) AsWritten() *Chunk {
	if c.written != nil {
		return c.written
	}
	return c
}
