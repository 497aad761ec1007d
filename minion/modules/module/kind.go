package module

import (
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/state"
)

// Kind implements state.Classified.
func (*run) Kind() state.Kind { return state.Acts }

// RunsCommand implements state.CommandRunner.
func (r *run) RunsCommand() bool {
	isCommand := func(name value.Value) bool { return strings.HasPrefix(value.Str(name), "cmd.") }
	return isCommand(r.Name) || slices.ContainsFunc(r.extra.Keys(), isCommand)
}
