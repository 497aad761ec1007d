package fsm

import (
	"runtime"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func TestAnAuditEntryTakesLittleMoreMemoryThanItsText(t *testing.T) {
	const entries = 50_000
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	s, before := New(), live()
	for range entries {
		entry := &pb.AuditEntry{User: "admin", Action: "apply", Subject: strings.Repeat("1", 12), Revision: strings.Repeat("2", 64), Nodes: []string{"w1"}}
		s.audit.note(&storepb.AuditRecord{Entry: entry}, timestamppb.Now(), Version)
	}
	if each := (live() - before) / entries; each > 220 || len(s.audit.records) != entries {
		t.Errorf("%d entries take %d bytes each", len(s.audit.records), each)
	}
}
