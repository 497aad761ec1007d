package server

import "kmaster/server/rotation"

// keyKinds lists every kind of key that `kmaster keys` knows. The master's other parts are made by then.
func (s *Server) keyKinds() []rotation.Kind {
	return []rotation.Kind{
		&rotation.Tree{Store: s.Store, Keyring: s.Keyring, Assigner: s.Assigner, Dispatcher: s.Dispatcher, Jobs: s.Jobs},
		&rotation.OwnCA{Store: s.Store, Keyring: s.Keyring, Dispatcher: s.Dispatcher},
		&rotation.SealKey{Store: s.Store, Peers: s.Peers, Seal: s.Keyring.Seal},
		&rotation.SecretKey{Keyring: s.Keyring, Assigner: s.Assigner, Dispatcher: s.Dispatcher},
	}
}
