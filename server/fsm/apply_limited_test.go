package fsm

import (
	"strings"
	"testing"

	pb "kmaster/proto/kmaster/v1"
)

func TestALimitedOperatorsTreeIsFoundByItsFiles(t *testing.T) {
	s := New()
	tree := func(content, commit string, dirty bool) *pb.Snapshot {
		return &pb.Snapshot{Content: content, GitCommit: commit, GitDirty: dirty}
	}
	for _, r := range []*pb.Revision{
		{Id: "first", Snapshot: tree("a", "c1", false), Applied: true},
		{Id: "second", Snapshot: tree("a", "c2", false), Applied: true},
		{Id: "dirty", Snapshot: tree("b", "c3", true), Applied: true},
		{Id: "previewed", Snapshot: tree("c", "c4", false)},
	} {
		s.revisions[r.Id] = r
	}
	for _, test := range []struct {
		tree          *pb.Snapshot
		want, refusal string
	}{
		{tree("a", "c2", false), "second", ""},
		{tree("a", "later", false), "first", ""},
		{tree("a", "", false), "first", ""},
		{tree("b", "later", false), "dirty", ""},
		{tree("c", "c4", false), "", "only dry runs"},
		{tree("x", "c1", true), "", "not committed"},
		{tree("x", "c3", false), "", "as from a dirty checkout"},
		{tree("x", "later", false), "", "check out the commit c1"},
		{nil, "", "this one is new"},
	} {
		got, err := s.FindApplied(&pb.User{Name: "ci"}, test.tree)
		if got.GetId() != test.want || (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%v: got %q and %v, want %q or %q", test.tree, got.GetId(), err, test.want, test.refusal)
		}
	}
}
