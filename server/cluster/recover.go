package cluster

import (
	"errors"
	"log/slog"

	"github.com/hashicorp/raft"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// Recover makes the stopped master in dir the only member of its cluster, with all that its log holds.
// It returns the masters that it has removed.
func Recover(dir string, log *slog.Logger) ([]Master, error) {
	if err := RequireLog(dir); err != nil {
		return nil, err
	}
	snapshots, err := openSnapshots(dir, log)
	if err != nil {
		return nil, err
	}
	bolt, err := openStored(dir, log)
	if err != nil {
		return nil, err
	}
	defer bolt.Close()
	id, membership, err := readMembership(bolt)
	if err != nil {
		return nil, err
	}
	machine := &recoveryFSM{id: id, known: membership.Roster, raftFSM: &raftFSM{state: fsm.New(), snapshots: snapshots, changed: &signal{}, halt: func(error) {}}}
	config, transport, voters := soleVoter(id)
	if err := raft.RecoverCluster(config, machine, bolt, bolt, snapshots, transport, voters); err != nil {
		return nil, err
	}
	return machine.dropped, writeMembership(bolt, &storepb.Membership{Authority: machine.state.Authority(), Roster: machine.state.Roster()})
}

// recoveryFSM is a state machine whose snapshot has every other master removed.
type recoveryFSM struct {
	*raftFSM
	id      string
	known   *storepb.Roster
	dropped []Master
}

func (s *recoveryFSM) Snapshot() (raft.FSMSnapshot, error) {
	roster := newer(s.state.Roster(), s.known)
	self := fsm.FindMember(roster, s.id)
	if s.err() == nil && s.state.Authority() != nil && roster == nil {
		return nil, errors.New("this folder was restored, and is a cluster of its own already: start it with `kmaster serve`")
	}
	if s.err() == nil && (s.state.Authority() == nil || fsm.FindMember(s.state.Roster(), s.id).GetStatus() <= fsm.Joining) {
		return nil, errors.New("this master never caught up with its cluster: recover another")
	}
	if self.GetStatus() == fsm.Removed {
		return nil, ErrRemoved
	}
	for _, member := range fsm.CurrentMembers(roster) {
		if member.Id != s.id {
			s.dropped = append(s.dropped, Master{ID: member.Id, Address: member.Address})
			roster = fsm.WithMember(roster, &storepb.Member{Id: member.Id, Address: member.Address, Status: fsm.Removed})
		}
	}
	s.state.SetRoster(fsm.WithMember(roster, &storepb.Member{Id: s.id, Address: self.GetAddress(), Status: fsm.CaughtUp}))
	return s.raftFSM.Snapshot()
}
