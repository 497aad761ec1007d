package cluster

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"testing"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/test/must"
)

func open(t *testing.T, dir string) *Store {
	t.Helper()
	s, err := Open(t.Context(), dir, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func createRevision(id string) *storepb.Command {
	return &storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: &pb.Revision{Id: id}}}
}

func TestCommitsSurviveAStopAndACrash(t *testing.T) {
	dir, crashed := t.TempDir(), t.TempDir()
	s := open(t, dir)
	if err := errors.Join(s.Commit(createRevision("in the snapshot")), s.Close()); err != nil {
		t.Fatal(err)
	}
	if err := s.Commit(createRevision("too late")); !errors.Is(err, ErrNotCommitted) {
		t.Errorf("a commit after Close gave %v", err)
	}
	s = open(t, dir)
	if err := errors.Join(s.Commit(createRevision("in the log")), os.CopyFS(crashed, os.DirFS(dir)), s.Close()); err != nil {
		t.Fatal(err)
	}
	after := open(t, crashed)
	defer after.Close()
	if got := after.Revisions(); len(got) != 2 || got[0].Id != "in the log" || after.ID != s.ID {
		t.Errorf("master %s came back as %s with %v", s.ID, after.ID, got)
	}
}

func encode(t *testing.T, records fsm.Snapshot) []byte {
	t.Helper()
	var out bytes.Buffer
	must.Succeed(t, records.Write(&out))
	return out.Bytes()
}
