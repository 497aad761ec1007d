package store

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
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

func TestANewerFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s := open(t, dir)
	entry, err := proto.Marshal(&storepb.Command{Version: version + 1})
	if err := errors.Join(err, s.raft.Apply(entry, 0).Error()); err != nil {
		t.Fatal(err)
	}
	errs := map[string]error{"a later command": s.Commit(createRevision("r")), "a read": s.Sync(t.Context())}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	_, errs["opening it"] = Open(t.Context(), dir, slog.New(slog.DiscardHandler))
	newer := snapshot{{Item: &storepb.Record_Version{Version: version + 1}}}
	errs["a newer snapshot"] = newState().restore(bytes.NewReader(encode(t, newer)))
	for what, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "has version 2") {
			t.Errorf("%s gave %v", what, err)
		}
	}
}
