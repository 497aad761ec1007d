package preview

import (
	"slices"

	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/state"
)

// dropStandInFaults drops the faults that the stand-in for an encrypted value may have caused, and reports whether there
// were any: those in an argument that holds one, and the function's objection to text that it read from the pillar.
func dropStandInFaults(renderer *render.Renderer, trace *engine.Trace, readOne bool) bool {
	before := len(trace.Faults)
	if before == 0 || !trace.Sensitive {
		return false
	}
	given := value.NewDict("name", trace.Chunk.Name)
	given.Update(trace.Chunk.Args)
	var holders []string
	for key, v := range given.All() {
		name := value.Str(key)
		if slices.ContainsFunc(value.Texts(v), renderer.HasStandIn) || readOne && trace.RoleOf(name).Is(state.PillarKeys) {
			holders = append(holders, name)
		}
	}
	trace.Faults = slices.DeleteFunc(trace.Faults, func(fault engine.Fault) bool {
		refusal := trace.Refusal != nil && fault.Problem == *trace.Refusal
		return refusal && len(holders) > 0 || slices.Contains(holders, fault.Argument) || renderer.HasStandIn(fault.Message)
	})
	return len(trace.Faults) < before
}
