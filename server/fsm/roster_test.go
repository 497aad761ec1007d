package fsm

import (
	"errors"
	"strings"
	"testing"

	storepb "kmaster/proto/kmaster/store/v1"
)

func TestMastersMustBeAbleToReachEachOther(t *testing.T) {
	for _, c := range []struct{ other, id, address, want string }{
		{"127.0.0.1:1", "new", "localhost:2", ""},
		{"a.example:1", "new", "192.0.2.1:1", ""},
		{"a.example:1", "new", "A.example:1", "masters remove other"},
		{"a.example:1", "new", "gone.example:1", ""},
		{"a.example:1", "new", "127.0.0.1:1", "this master has the loopback address"},
		{"a.example:1", "known", "[::1]:1", "this master has the loopback address"},
		{"a.example:1", "new", "0.0.0.0:1", "this master has the loopback address"},
		{"127.0.0.1:1", "new", "b.example:1", "the master other has the loopback address"},
		{"127.0.0.1:1", "known", "b.example:1", ""}, // one has to be the first to leave loopback
	} {
		roster := &storepb.Roster{Members: []*storepb.Member{
			{Id: "other", Address: c.other, Status: CaughtUp}, {Id: "gone", Address: "gone.example:1", Status: Removed},
		}}
		if c.id == "known" {
			roster = WithMember(roster, &storepb.Member{Id: c.id, Address: "127.0.0.1:9", Status: CaughtUp})
		}
		if err := CheckAddress(roster, c.id, c.address); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestAMembersStatusOnlyRisesAndOneVoterStays(t *testing.T) {
	s := New()
	s.roster = &storepb.Roster{Members: []*storepb.Member{{Id: "a", Status: CaughtUp}, {Id: "b", Status: CaughtUp}}}
	set := func(id string, status storepb.MemberStatus) error {
		return s.Apply(&storepb.Command{Change: &storepb.Command_ChangeMaster{ChangeMaster: &storepb.ChangeMaster{Id: id, Status: status}}})
	}
	if err := errors.Join(set("a", Leaving), set("a", CaughtUp)); err != nil || FindMember(s.roster, "a").Status != Leaving || s.roster.Edition != 1 {
		t.Errorf("%v, with the roster %v", err, s.roster)
	}
	if set("b", Leaving) == nil || set("c", CaughtUp) == nil {
		t.Errorf("the roster became %v", s.roster)
	}
}
