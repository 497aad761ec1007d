package fsm

import (
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
)

// The cluster version decides which fields commands and snapshots may have, and what a command does. It is part of the
// state, so all masters change over at the same entry, and an old log is replayed as it was first applied.
const (
	firstVersion = 1
	Version      = wire.Protocol // the newest that this program has
)

// ClusterVersion returns the version that is in force.
func (s *State) ClusterVersion() uint32 {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.version
}

func (c *change) raiseVersion(raise *storepb.RaiseVersion) error {
	if raise.Version <= c.version {
		return nil
	}
	if raise.Edition != c.roster.GetEdition() {
		return Refuse("the masters have changed meanwhile")
	}
	c.version = raise.Version
	c.migrateToVersion2()
	c.endTokensOfFormerAdmins()
	return nil
}
