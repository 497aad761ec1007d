package server

import (
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// nodeWarnings lists what needs attention about a node.
func (s *Server) nodeWarnings(node *storepb.Node, waitsForRevision bool) []string {
	warnings := fsm.AutomaticJobWarnings(node)
	if waitsForRevision {
		warnings = append(warnings, node.Id+" gets no catch-up, because every node has left the fleet default, and those of its roles have no one revision: apply a tree to it")
	}
	if err := twinsError(node.GetId(), s.dispatcher.Twins(node.GetId())); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}
