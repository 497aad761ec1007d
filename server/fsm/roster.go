package fsm

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
)

// maxMasters leaves a cluster of five room to replace two.
const maxMasters = 7

// The statuses of a master, which only rise.
const (
	Joining  = storepb.MemberStatus_MEMBER_STATUS_JOINING
	CaughtUp = storepb.MemberStatus_MEMBER_STATUS_CAUGHT_UP
	Leaving  = storepb.MemberStatus_MEMBER_STATUS_LEAVING
	Removed  = storepb.MemberStatus_MEMBER_STATUS_REMOVED
)

// FindMember returns the master with an ID, even if it was removed, or nil.
func FindMember(roster *storepb.Roster, id string) *storepb.Member {
	for _, member := range roster.GetMembers() {
		if member.Id == id {
			return member
		}
	}
	return nil
}

// CurrentMembers lists the masters that have not been removed.
func CurrentMembers(roster *storepb.Roster) []*storepb.Member {
	return slices.DeleteFunc(slices.Clone(roster.GetMembers()), func(m *storepb.Member) bool { return m.Status == Removed })
}

// WithMember returns the next edition of a roster.
func WithMember(roster *storepb.Roster, member *storepb.Member) *storepb.Roster {
	members := slices.Clone(roster.GetMembers())
	if at := slices.Index(members, FindMember(roster, member.Id)); at >= 0 {
		members[at] = member
	} else {
		members = append(members, member)
	}
	return &storepb.Roster{Edition: roster.GetEdition() + 1, Members: members}
}

// CheckAddress refuses an address at which the other masters could not tell or reach a master.
func CheckAddress(roster *storepb.Roster, id, address string) error {
	const remedy = "start it with a --listen or an --advertise that the others can reach"
	for _, other := range CurrentMembers(roster) {
		switch {
		case other.Id == id:
		case strings.EqualFold(other.Address, address):
			return Refuse("the master %s has the address %s: if it is gone for good, run `kmaster masters remove %[1]s` first", other.Id, address)
		case wire.IsLoopback(address) && !wire.IsLoopback(other.Address):
			return Refuse("this master has the loopback address %s, which the master at %s cannot reach: %s", address, other.Address, remedy)
		case !wire.IsLoopback(address) && wire.IsLoopback(other.Address) && FindMember(roster, id) == nil:
			return Refuse("the master %s has the loopback address %s, which this one cannot reach: %s", other.Id, other.Address, remedy)
		}
	}
	return nil
}

// checkJoin says whether a join would be refused, or has already happened.
func (d *data) checkJoin(join *storepb.JoinMaster, now time.Time) (done bool, err error) {
	token, err := d.findToken(join.TokenId, join.SecretHash, true)
	if err != nil {
		return false, err
	}
	if known := FindMember(d.roster, join.Member.GetId()); known != nil {
		if known.Status != Joining || !bytes.Equal(known.ProofHash, join.Member.ProofHash) || token.Token.Revoked {
			return false, Refuse("the master %s cannot join again: empty its data folder, and use a new token", known.Id)
		}
		return true, nil
	}
	if err := checkUsable(token.Token, now); err != nil {
		return false, err
	}
	if len(CurrentMembers(d.roster)) >= maxMasters {
		return false, Refuse("past the limit of %d masters in a cluster", maxMasters)
	}
	return false, CheckAddress(d.roster, join.Member.GetId(), join.Member.GetAddress())
}

// CheckJoin says whether a join would be refused or has already happened, so that neither reaches the log.
func (s *State) CheckJoin(join *storepb.JoinMaster, now time.Time) (done bool, err error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.checkJoin(join, now)
}

func (c *change) joinMaster(join *storepb.JoinMaster) error {
	if done, err := c.checkJoin(join, c.now.AsTime()); done || err != nil {
		return err
	}
	c.useToken(join.TokenId)
	c.roster = WithMember(c.roster, &storepb.Member{
		Id: join.Member.GetId(), Address: join.Member.GetAddress(), ProofHash: join.Member.GetProofHash(), Status: Joining,
	})
	return nil
}

func (c *change) changeMaster(request *storepb.ChangeMaster) error {
	old := FindMember(c.roster, request.Id)
	switch {
	case c.roster == nil:
		old = &storepb.Member{Id: request.Id, Status: CaughtUp} // the first master
	case old == nil:
		return Refuse("there is no master %.64q", request.Id)
	}
	member := proto.CloneOf(old)
	member.Address, member.Status = cmp.Or(request.Address, old.Address), max(request.Status, old.Status)
	if proto.Equal(member, old) {
		return nil
	}
	if member.Status >= CaughtUp {
		member.ProofHash = nil
	}
	roster := WithMember(c.roster, member)
	if !slices.ContainsFunc(roster.Members, func(m *storepb.Member) bool { return m.Status == CaughtUp }) {
		return Refuse("%s is the last master that votes", member.Id)
	}
	c.roster = roster
	return nil
}

// Roster returns the masters as the applied commands have left them.
func (s *State) Roster() *storepb.Roster {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.roster
}

// SetRoster bypasses the log, so it is only for a state from which a new cluster starts.
func (s *State) SetRoster(roster *storepb.Roster) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.roster = roster
}
