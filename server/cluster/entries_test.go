package cluster

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

func withUnknownField[M proto.Message](message M) M {
	message.ProtoReflect().SetUnknown(protowire.AppendBytes(protowire.AppendTag(nil, 1000, protowire.BytesType), nil))
	return message
}

func newerRevision() *pb.Revision { return withUnknownField(&pb.Revision{Id: "newer"}) }

// newerCommands has what a later release may write, by a part of the refusal.
func newerCommands() map[string]*storepb.Command {
	return map[string]*storepb.Command{
		fmt.Sprint("has version ", fsm.Version+1): withUnknownField(&storepb.Command{Version: fsm.Version + 1}),
		"has a command": withUnknownField(&storepb.Command{Version: fsm.Version}),
		"or a field":    {Version: fsm.Version, Change: &storepb.Command_CreateRevision{CreateRevision: newerRevision()}},
	}
}

func wantRefusal(t *testing.T, what string, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "upgrade kmaster") {
		t.Errorf("%s gave %v, want %q", what, err, cause)
	}
}

func TestAnEntryThatIsNotWhollyKnownHaltsAMaster(t *testing.T) {
	for cause, command := range newerCommands() {
		dir := t.TempDir()
		s := open(t, dir)
		entry, err := proto.Marshal(command)
		if err := cmp.Or(err, s.raft.Apply(entry, 0).Error()); err != nil {
			t.Fatal(err)
		}
		wantRefusal(t, "the store", s.Err(), cause)
		wantRefusal(t, "a later command", s.Commit(createRevision("r")), cause)
		wantRefusal(t, "a read", s.Sync(t.Context()), cause)
		if err := s.Close(); err != nil || len(s.Revisions()) > 0 {
			t.Fatal(err, s.Revisions())
		}
		_, err = Open(t.Context(), dir, slog.New(slog.DiscardHandler))
		wantRefusal(t, "the next start", err, cause)
	}
}

func TestNoCallerCanPutSuchAnEntryInTheLog(t *testing.T) {
	s := open(t, t.TempDir())
	defer s.Close()
	for cause, command := range newerCommands() {
		_, err := s.Propose(t.Context(), command)
		wantRefusal(t, "a newer master's proposal", err, cause)
		if !errors.Is(err, ErrNotCommitted) {
			t.Errorf("%v is final, so a node would drop its result", err)
		}
	}
	err := s.Commit(&storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: newerRevision()}})
	if err != nil || s.Err() != nil || s.Revision("newer") == nil {
		t.Errorf("a newer client's request gave %v, and the store has %v", err, s.Err())
	}
}

func TestASnapshotThatIsNotWhollyKnownIsRefused(t *testing.T) {
	head := &storepb.Record{Item: &storepb.Record_Version{Version: fsm.Version}}
	for cause, records := range map[string]fsm.Snapshot{
		fmt.Sprint("has version ", fsm.Version+1): {{Item: &storepb.Record_Version{Version: fsm.Version + 1}}},
		"does not know": {head, withUnknownField(&storepb.Record{})},
		"or a field":    {head, {Item: &storepb.Record_Revision{Revision: newerRevision()}}},
	} {
		wantRefusal(t, "a snapshot", fsm.New().Restore(bytes.NewReader(encode(t, records))), cause)
	}
}

func TestASnapshotMayHaveALargeRecord(t *testing.T) {
	large := &storepb.Record{Item: &storepb.Record_Node{Node: &storepb.Node{Id: "w1", Grains: make([]byte, 5<<20)}}}
	data := encode(t, fsm.Snapshot{{Item: &storepb.Record_Version{Version: fsm.Version}}, large})
	if err := fsm.New().Restore(bytes.NewReader(data)); err != nil {
		t.Error(err)
	}
	if err := fsm.New().Restore(bytes.NewReader(data[:len(data)-1])); err == nil {
		t.Error("a snapshot that is cut short is taken for whole")
	}
}
