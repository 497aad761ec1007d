// Package calls forwards to hostfunc until its last users have moved.
package calls

import (
	"kmaster/internal/salt/render"
	"kmaster/minion/host"
	"kmaster/minion/hostfunc"
	"kmaster/minion/modules"
)

// Run is hostfunc.Run.
type Run = hostfunc.Run

// Node is hostfunc.Node.
type Node = hostfunc.Node

// Limited is a Node.
type Limited struct{ *Node }

// Recorder is hostfunc.Recorder.
type Recorder struct {
	Host     Limited
	Renderer *render.Renderer
	hostfunc.Recorder
}

// Has implements render.Host.
func (r *Recorder) Has(f string) (bool, error) {
	r.Recorder.Node, r.Recorder.Renderer = r.Host.Node, r.Renderer
	return r.Recorder.Has(f)
}

// New is hostfunc.NewNode.
func New(machine *host.Host, run Run) *Node {
	return hostfunc.NewNode(modules.Functions(), machine, run)
}
