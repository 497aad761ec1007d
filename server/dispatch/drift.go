// Package dispatch holds the latest drift report of each node that is attached to this master. Nothing in it is stored
// or replicated: a node sends its report again whenever it attaches.
package dispatch

import (
	"fmt"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// DriftReports is safe for concurrent use. The zero value is empty.
type DriftReports struct {
	mu    sync.Mutex
	slots map[string]*DriftSlot
}

// DriftSlot is the place of one stream's reports.
type DriftSlot struct {
	board    *DriftReports
	node     string
	encoded  []byte // which, unlike the message, takes no more memory than the limit
	received time.Time
}

// Open gives a node's new stream an empty slot, in place of any that it had.
func (b *DriftReports) Open(node string) *DriftSlot {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.slots == nil {
		b.slots = map[string]*DriftSlot{}
	}
	b.slots[node] = &DriftSlot{board: b, node: node}
	return b.slots[node]
}

// Close forgets the slot's report.
func (s *DriftSlot) Close() {
	s.board.mu.Lock()
	defer s.board.mu.Unlock()
	if s.board.slots[s.node] == s {
		delete(s.board.slots, s.node)
	}
}

// Put replaces the slot's report. One that is too large becomes a failed check.
func (s *DriftSlot) Put(latest *pb.DriftReport) error {
	if proto.Size(latest) > wire.MaxDriftReport {
		tooLarge := fmt.Errorf("the node's report is past the drift report limit of %d KiB", wire.MaxDriftReport>>10)
		latest = &pb.DriftReport{Findings: wire.Failure(report.NodeFailed, tooLarge)}
	}
	encoded, err := proto.Marshal(latest)
	s.board.mu.Lock()
	defer s.board.mu.Unlock()
	s.encoded, s.received = encoded, time.Now()
	return err
}

// Get returns a node's report and its age, or nil.
func (b *DriftReports) Get(node string) (*pb.DriftReport, time.Duration) {
	b.mu.Lock()
	var slot DriftSlot
	if found := b.slots[node]; found != nil {
		slot = *found
	}
	b.mu.Unlock()
	latest := &pb.DriftReport{}
	if len(slot.encoded) == 0 || proto.Unmarshal(slot.encoded, latest) != nil {
		return nil, 0
	}
	return latest, time.Since(slot.received)
}
