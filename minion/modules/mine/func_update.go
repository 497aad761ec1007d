package mine

import (
	"context"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
	"kmaster/minion/state"
)

// updateFunc has nothing to send, or to clear: the master works out each answer when it is asked.
type updateFunc struct {
	hostfunc.ReturnsTrue
	Clear     bool        `arg:"clear"`
	Functions value.Value `arg:"mine_functions"`
}

func (f *updateFunc) Plan(context.Context, *state.Env) (state.Plan, error) {
	if value.Truth(f.Functions) {
		return state.Plan{}, arguments.Unsupported("mine_functions", "a node publishes only what is under mine_functions in its pillar")
	}
	return state.Plan{}, nil
}
