package state

import (
	"context"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
)

// Python is the tree's own Python, as a state uses it.
type Python interface {
	// CallFor calls a function for which Renderer.InPython holds. It may change the host, so only an action may call it.
	CallFor(ctx context.Context, env *Env, call render.Call) (value.Value, error)
}

// Nesting is the part of Env for a state that runs others, as Python does. It is set on a node, if the state's traits
// have InPython or the subject Call.
type Nesting struct {
	Python Python
	// Chunk is the state itself.
	Chunk *sls.Chunk
	// RunState runs a state as a part of this one, and leaves its files on disk. In a dry run, or with onlyPlan, it
	// changes nothing. Outside those, only an action may call it.
	RunState func(ctx context.Context, definition *Definition, chunk *sls.Chunk, onlyPlan bool) report.State
	// PendingRequisite, in a dry run, names a change among the state's requisites that is not on disk.
	PendingRequisite string
}
