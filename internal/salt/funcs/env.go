package funcs

import (
	"context"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
)

// Evaluator is the arguments of a pure function. It may run on a master, so it reports long loops and large
// allocations to budget.From(ctx).
type Evaluator interface {
	Evaluate(ctx context.Context, env *Env) (value.Value, error)
}

// FromGrains is the arguments of a function in the mine, which a master answers for a node.
type FromGrains interface {
	// FromGrains cannot trust the grains to have any shape. It is called concurrently, and may return a part of them.
	FromGrains(grains *value.Dict) value.Value
}

// Env is all that a pure function may look at.
type Env struct {
	Grains, Pillar, Opts *value.Dict
	Tree                 Tree
	OfPillar             bool // the Tree is the pillar's files
}

// ID returns the node's id grain.
func (e *Env) ID() string {
	id, _ := value.AsString(e.Grains.Get("id"))
	return id
}

// Tree is the files that a template imports from. For a file that it lacks, the error is fs.ErrNotExist.
type Tree interface {
	// Paths returns the path of every file, and SLSNames the dotted name of every SLS. The caller may change them.
	Paths() ([]string, error)
	SLSNames() ([]string, error)
	// Text returns the text of the file that a salt:// URL names.
	Text(url string) (string, error)
	// Data returns the parsed YAML or JSON file at a path.
	Data(path string) (value.Value, error)
	// Render runs the file at a salt:// URL, or else text, through a pipeline such as jinja|yaml.
	Render(ctx context.Context, url, text, pipeline string, vars *value.Dict) (value.Value, error)
}

// onlyBase refuses an environment that we do not have.
func onlyBase(environments ...string) error {
	for _, name := range environments {
		if name != "" && name != "base" {
			return diag.OtherEnvironment(name)
		}
	}
	return nil
}
