package hostfunc

import (
	"kmaster/internal/salt/render"
	"kmaster/internal/salt/tree"
	"kmaster/minion/state"
)

// Planning returns what the helpers of states need to look at the host or to find a source. Steps that are proposed
// to it are never carried out, and its templates cannot ask about the host.
func (e *Env) Planning() *state.Env {
	states := e.States
	if states == nil {
		states = tree.FromList(nil)
	}
	return &state.Env{
		Host: e.Host.Draft(), DataDir: e.DataDir, DryRun: e.DryRun,
		Renderer: render.New(states, render.Node{Grains: e.Grains, Pillar: e.Pillar}, nil),
	}
}
