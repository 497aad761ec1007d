package server

import (
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/store"
)

// nodeWarnings lists what needs attention about a node.
func (s *Server) nodeWarnings(node *storepb.Node) []string { return store.AutomaticJobWarnings(node) }
