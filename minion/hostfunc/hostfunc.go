// Package hostfunc is the contract of the execution functions that need a host, and runs those that templates, guards
// and slots call. The functions themselves are in minion/modules, in files named func_*.go.
package hostfunc

import (
	"context"

	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	"kmaster/minion/host"
	"kmaster/minion/state"
	"kmaster/minion/store"
)

// Reader is the arguments of a function whose effect is funcs.ReadsHost or funcs.RunsCommand.
type Reader interface {
	// Read returns a value that the caller may change. It includes what earlier states have done or, in a dry run,
	// would do to files.
	Read(ctx context.Context, env *Env) (value.Value, error)
}

// Changer is the arguments of a function whose effect is funcs.ChangesHost. It plans as a state does, so a dry run
// foresees its effect.
type Changer interface {
	state.Function
	// Result is what the function returns. It is asked once the steps are done, and so never in a dry run.
	Result(ctx context.Context, live *host.Live) (value.Value, error)
}

// ReturnsTrue is embedded in a Changer that has nothing to tell but its success.
type ReturnsTrue struct{}

// Result implements Changer.
func (ReturnsTrue) Result(context.Context, *host.Live) (value.Value, error) { return true, nil }

// Run is what the functions know of the run that calls them.
type Run struct {
	Grains, Pillar *value.Dict
	States         tree.Files
	DataDir        store.Dir
	DryRun         bool
	Mine           mine.Source // if nil, the node answers for itself alone
}

// Env is what a Reader may use.
type Env struct {
	Run
	Host *host.Host
	// Memory has what functions remember until the end of the run, under keys of their own types.
	Memory map[any]any
}
