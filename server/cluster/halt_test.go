package cluster

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

type brokenLog struct{ raft.LogStore }

func (brokenLog) StoreLogs([]*raft.Log) error { return errors.New("input/output error") }

func TestALogThatCannotBeWrittenHaltsOneOfSeveralMasters(t *testing.T) {
	s, err := Open(t.Context(), t.TempDir(), slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	log := watchedLog{brokenLog{}, s}
	if log.StoreLog(&raft.Log{}) == nil || s.Sync(t.Context()) != nil {
		t.Fatalf("a lone master has halted: %v", s.Err())
	}
	s.Learn(&storepb.Roster{Edition: 1, Members: []*storepb.Member{{Id: s.ID, Status: fsm.CaughtUp}, {Id: "other", Status: fsm.Joining}}})
	_ = log.StoreLog(&raft.Log{})
	if err := s.Sync(t.Context()); err == nil || !strings.Contains(err.Error(), "input/output error") || s.InTouch() {
		t.Errorf("a read gave %v; in touch: %v", err, s.InTouch())
	}
}
