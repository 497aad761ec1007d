// Package sls compiles SLS files into the ordered list of states that Salt calls the lowstate.
package sls

import (
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// Chunk is one compiled state: one function, applied to one name.
type Chunk struct {
	ID           string
	SLS          string
	IncludedFrom []string // the SLS files through which SLS was first included, innermost first
	Module       string   // file, in file.managed
	Function     string   // managed, in file.managed
	Name         string
	Order        float64

	// Args holds every other argument as Salt's lowstate has it, requisites and guards included.
	// require_in, watch_in, onchanges_in, onfail_in, prereq_in and use are already rewritten onto their targets;
	// listen_in is left to the engine. Chunks may share values, so treat them as read-only.
	Args *value.Dict

	Pos       diag.Pos            // where the state is declared
	ArgPos    map[string]diag.Pos // where each argument is written
	Sensitive bool                // a render that contributed to this state read a secret
	Warnings  diag.List           // what is written under the ID but ignored, as in Salt; on the ID's first chunk

	written *Chunk // what it was before Fill
}

// FunctionName returns the dotted name, such as file.managed.
func (c *Chunk) FunctionName() string { return c.Module + "." + c.Function }

// PosOf returns where an argument is written, or else where the state is.
func (c *Chunk) PosOf(arg string) diag.Pos {
	if pos, ok := c.ArgPos[arg]; ok {
		return pos
	}
	return c.Pos
}

// Early reports whether the state's order puts it ahead of all that have none.
func (c *Chunk) Early() bool { return c.Order < firstOrder }
