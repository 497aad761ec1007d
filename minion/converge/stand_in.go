package converge

import (
	"slices"
	"strings"

	"kmaster/internal/base/diag"
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/value"
	"kmaster/minion/engine"
	"kmaster/minion/preview"
)

// excuseStandIn drops the faults that the stand-in for an encrypted value may have caused, and reports whether there
// were any: those in an argument that holds one, and the function's objection to text that it read from the pillar.
func excuseStandIn(renderer *render.Renderer, trace *engine.Trace, readOne bool) bool {
	chunk, before := trace.Chunk, len(trace.Faults)
	if before == 0 || !trace.Sensitive {
		return false
	}
	given := value.NewDict("name", chunk.Name)
	given.Update(chunk.Args)
	trace.Faults = slices.DeleteFunc(trace.Faults, func(fault diag.Problem) bool {
		for key, v := range given.All() {
			name := value.Str(key)
			holds := slices.ContainsFunc(preview.Texts(v), renderer.HasStandIn) || readOne && name == "contents_pillar"
			if holds && (trace.Refusal != nil && fault == *trace.Refusal || fault.Pos == chunk.PosOf(name) && strings.HasPrefix(fault.Message, name+":")) {
				return true
			}
		}
		return renderer.HasStandIn(fault.Message)
	})
	return len(trace.Faults) < before
}
