package cluster

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// VersionOf returns the newest cluster version that a master has, or 0 if it does not answer.
func (s *Store) VersionOf(id string) uint32 {
	if id == s.ID {
		return fsm.Version
	}
	if network := s.network.Load(); network != nil {
		return (*network).Version(id)
	}
	return 0
}

// notUpgraded describes the members that are not known to have a version.
func (s *Store) notUpgraded(roster *storepb.Roster, wanted uint32) (names []string) {
	for _, member := range fsm.CurrentMembers(roster) {
		switch has := s.VersionOf(member.Id); {
		case has == 0:
			names = append(names, member.Address+" does not answer")
		case has < wanted:
			names = append(names, fmt.Sprintf("%s has version %d", member.Address, has))
		}
	}
	return names
}

// RaiseVersion puts this program's version in force if every master has it, and reports whether it is in force.
func (s *Store) RaiseVersion() (bool, error) {
	if s.ClusterVersion() == fsm.Version {
		return true, nil
	}
	roster := s.Roster()
	if len(s.notUpgraded(roster, fsm.Version)) > 0 {
		return false, nil
	}
	raise := &storepb.RaiseVersion{Version: fsm.Version, Edition: roster.GetEdition()}
	err := s.Commit(&storepb.Command{Change: &storepb.Command_RaiseVersion{RaiseVersion: raise}})
	return err == nil, err
}

// RequireVersion refuses a feature, by name, until its cluster version is in force.
func (s *Store) RequireVersion(wanted uint32, feature string) error {
	current := s.ClusterVersion()
	if current >= wanted {
		return nil
	}
	remedy := "every master has it now, so try again in a moment"
	if behind := s.notUpgraded(s.Roster(), wanted); len(behind) > 0 {
		remedy = "upgrade or remove the other masters first (" + strings.Join(behind, ", ") + ")"
	}
	return fsm.Refuse("%s needs cluster version %d, and the cluster is at %d: %s", feature, wanted, current, remedy)
}

// inClusterVersion returns a copy of a command that every master can read. It also drops what a newer caller has put
// in its request.
func (s *Store) inClusterVersion(command *storepb.Command) (*storepb.Command, error) {
	data, err := proto.Marshal(command)
	own := &storepb.Command{}
	if err == nil {
		err = fsm.KnownOnly.Unmarshal(data, own)
	}
	if err != nil {
		return nil, fsm.Refusal(err.Error())
	}
	own.Version = max(s.ClusterVersion(), own.GetRaiseVersion().GetVersion())
	if own.Version == fsm.Version {
		return own, nil
	}
	if lacking := wire.Downgrade(own, own.Version); lacking != nil {
		if err := s.RequireVersion(lacking.Version, lacking.Feature); err != nil {
			return nil, err
		}
		return s.inClusterVersion(command) // it has just been raised
	}
	return own, nil
}
