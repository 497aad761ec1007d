package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

const (
	membershipKey     = "kmaster.membership"
	membershipVersion = 1
)

// ErrRemoved is why a master that is no longer a member is refused, and halts.
var ErrRemoved = wire.WithCode(wire.MasterRemoved,
	errors.New("this master was removed from the cluster: to bring it back, empty its data folder and join with a new token"))

// Master is a member of the cluster.
type Master struct {
	ID, Address   string
	Voter, Leader bool
}

func readMembership(bolt raft.StableStore) (string, *storepb.Membership, error) {
	id, err := bolt.Get([]byte(idKey))
	if err != nil {
		return "", nil, fmt.Errorf("read this master's ID: %w", err)
	}
	membership := &storepb.Membership{Version: membershipVersion}
	data, err := bolt.Get([]byte(membershipKey))
	if err == nil {
		err = proto.Unmarshal(data, membership)
	}
	if err != nil && !errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return "", nil, fmt.Errorf("read this master's membership: %w", err)
	}
	if err := durable.RequireVersion("it", "kmaster", int(membership.Version), membershipVersion); err != nil {
		return "", nil, fmt.Errorf("this master's membership: %w", err)
	}
	return string(id), membership, nil
}

func writeMembership(bolt raft.StableStore, membership *storepb.Membership) error {
	membership.Version = membershipVersion
	data, err := proto.Marshal(membership)
	if err != nil {
		return err
	}
	return bolt.Set([]byte(membershipKey), data)
}

func newer(a, b *storepb.Roster) *storepb.Roster {
	if b.GetEdition() > a.GetEdition() {
		return b
	}
	return a
}

// Roster returns the newest roster that this master knows of, which may be ahead of its state.
func (s *Store) Roster() *storepb.Roster {
	return newer(s.membership.Load().Roster, s.State.Roster())
}

// Authority returns the CA, or nil before the first master has made it. It needs no quorum, and may be ahead of the state.
func (s *Store) Authority() *storepb.Authority {
	applied, kept := s.State.Authority(), s.membership.Load().Authority
	if applied == nil || kept.GetEdition() > applied.Edition {
		return kept
	}
	return applied
}

// KeepAuthority stores the CA beside the log. One of several masters needs the newest in order to reach the others,
// and applies its log only after that.
func (s *Store) KeepAuthority() error {
	s.saving.Lock()
	defer s.saving.Unlock()
	membership := &storepb.Membership{Authority: s.Authority(), Roster: s.membership.Load().Roster}
	if len(s.Roster().GetMembers()) <= 1 {
		return nil
	}
	if err := writeMembership(s.disk, membership); err != nil {
		return err
	}
	s.membership.Store(membership)
	return nil
}

// Member returns a present or former master, or nil.
func (s *Store) Member(id string) *storepb.Member { return fsm.FindMember(s.Roster(), id) }

// IsMember reports whether a master belongs to the cluster.
func (s *Store) IsMember(id string) bool { return s.CheckMember(id) == nil }

// CheckMember returns ErrRemoved for a former master, and another error for one that this master has not heard of.
func (s *Store) CheckMember(id string) error {
	switch member := s.Member(id); {
	case member == nil:
		return fmt.Errorf("%.64s is not a master of this cluster", id)
	case member.Status == fsm.Removed:
		return ErrRemoved
	}
	return nil
}

// Masters lists the members, oldest first. It needs no quorum.
func (s *Store) Masters() []Master {
	var masters []Master
	voters, leader := s.voters(), s.Leader()
	for _, m := range fsm.CurrentMembers(s.Roster()) {
		masters = append(masters, Master{ID: m.Id, Address: m.Address, Voter: slices.Contains(voters, m.Id), Leader: m.Id == leader})
	}
	return masters
}

// Staying lists the voters that are not on their way out, without the given one.
func (s *Store) Staying(without string) []Master {
	return slices.DeleteFunc(s.Masters(), func(m Master) bool {
		return !m.Voter || m.ID == without || s.Member(m.ID).GetStatus() >= fsm.Leaving
	})
}

// Lone reports whether the cluster has no other member.
func (s *Store) Lone() bool { return len(fsm.CurrentMembers(s.Roster())) <= 1 }

func (s *Store) servers() []raft.Server { return s.raft.GetConfiguration().Configuration().Servers }

func (s *Store) voters() []string {
	var ids []string
	for _, server := range s.servers() {
		if server.Suffrage == raft.Voter {
			ids = append(ids, string(server.ID))
		}
	}
	return ids
}

// alone reports whether this master is the only voter.
func (s *Store) alone() bool { return slices.Equal(s.voters(), []string{s.ID}) }

// CheckAddress refuses an address at which the other masters could not reach this one.
func (s *Store) CheckAddress(address string) error {
	return fsm.CheckAddress(s.Roster(), s.ID, address)
}

// WatchRoster calls changed now and for each newer roster, until ctx ends or the store halts.
func (s *Store) WatchRoster(ctx context.Context, changed func(*storepb.Roster)) {
	for {
		roster := s.Roster()
		changed(roster)
		if s.until(ctx, func() bool { return s.Roster().GetEdition() > roster.GetEdition() }) != nil {
			return
		}
	}
}

// Learn keeps a roster, if it is the newest. A master that was away needs one from another in order to know its leader.
func (s *Store) Learn(roster *storepb.Roster) {
	s.saving.Lock()
	defer s.saving.Unlock()
	if roster.GetEdition() <= s.membership.Load().Roster.GetEdition() {
		return
	}
	membership := &storepb.Membership{Authority: s.Authority(), Roster: roster}
	if err := writeMembership(s.disk, membership); err != nil {
		s.log.Error("cannot store the list of masters", "error", err)
	}
	s.membership.Store(membership)
	s.changed.raise()
	if fsm.FindMember(roster, s.ID).GetStatus() == fsm.Removed {
		s.halt(ErrRemoved)
	}
}

func (s *Store) followRoster() {
	s.WatchRoster(s.life, func(roster *storepb.Roster) {
		if len(roster.GetMembers()) > 1 {
			s.Learn(roster)
		}
	})
}

// Expel halts this master for good, on another's word that it was removed.
func (s *Store) Expel() {
	s.Learn(fsm.WithMember(s.Roster(), &storepb.Member{Id: s.ID, Status: fsm.Removed}))
}

// ChangeMaster commits a change to a member on the cluster's own behalf.
func (s *Store) ChangeMaster(request *storepb.ChangeMaster) error {
	return s.Commit(&storepb.Command{Change: &storepb.Command_ChangeMaster{ChangeMaster: request}})
}

// AwaitRemoval waits until the leader has carried out the removal of a master.
func (s *Store) AwaitRemoval(ctx context.Context, id string) error {
	return s.until(ctx, func() bool { return !s.IsMember(id) })
}

// reconcile keeps Raft's configuration in step with the roster. Whatever a leader leaves half done, the next finishes.
func (s *Store) reconcile(ctx context.Context) {
	for ctx.Err() == nil {
		roster, settled := s.Roster(), true
		for _, member := range fsm.CurrentMembers(roster) {
			done, err := s.place(ctx, member)
			if err != nil && ctx.Err() == nil {
				s.log.Warn("cannot change the masters yet", "master", member.Id, "error", err)
			}
			settled = settled && done && err == nil
		}
		waiting, cancel := context.WithCancel(ctx)
		if !settled {
			time.AfterFunc(200*time.Millisecond, cancel)
		}
		_ = s.until(waiting, func() bool { return s.Roster().GetEdition() > roster.GetEdition() })
		cancel()
	}
}

// place takes a step towards the place in Raft that a member's standing calls for, and reports whether it is there.
func (s *Store) place(ctx context.Context, member *storepb.Member) (done bool, err error) {
	id, address := raft.ServerID(member.Id), raft.ServerAddress(member.Id)
	present := slices.ContainsFunc(s.servers(), func(server raft.Server) bool { return server.ID == id })
	switch {
	case member.Status == fsm.Joining && !present:
		_, err = await(ctx, func() raft.Future { return s.raft.AddNonvoter(id, address, 0, 0) })
	case member.Status == fsm.CaughtUp && !slices.Contains(s.voters(), member.Id):
		if !s.AnswersNow(ctx, member.Id) {
			return false, nil
		}
		_, err = await(ctx, func() raft.Future { return s.raft.AddVoter(id, address, 0, 0) })
	case member.Status == fsm.Leaving && member.Id == s.ID:
		s.HandOver()
		return false, nil
	case member.Status == fsm.Leaving:
		// It is let in for as long as Raft may count on its vote.
		if _, err = await(ctx, func() raft.Future { return s.raft.RemoveServer(id, 0, 0) }); err == nil {
			err = s.ChangeMaster(&storepb.ChangeMaster{Id: member.Id, Status: fsm.Removed})
		}
	}
	return true, err
}
