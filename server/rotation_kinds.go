package server

import "kmaster/server/rotation"

// keyKinds lists every kind of key that `kmaster keys` knows. The master's other parts are made by then.
func (s *Server) keyKinds() []rotation.Kind {
	return []rotation.Kind{}
}
