package workflow

import (
	"context"
	"errors"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
)

// MaxSteps bounds a workflow.
const MaxSteps = 1000

// Request is what to compile.
type Request struct {
	SLS    string
	Set    []string      // pillar values, as a:b=value
	Event  *value.Dict   // what started the workflow, if a trigger did; templates see it as pillar.event
	DryRun bool          // templates see it as opts.test
	Groups target.Groups // the tree's nodegroups
}

// Compile renders a workflow file and all that it includes. On a master, ctx has a budget. The cache may be nil.
// The error is a diag.List of every problem found, unless ctx ended.
func Compile(_ context.Context, _ *tree.Tree, _ Request, _ *render.Cache) (*Workflow, error) {
	return nil, errors.ErrUnsupported
}
