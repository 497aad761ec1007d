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

// DriftReports holds the latest drift report of each node that is attached to this master. Nothing in it is stored or
// replicated: a node sends its report again whenever it attaches. It is safe for concurrent use, and the zero value is empty.
type DriftReports struct {
	mu    sync.Mutex
	slots map[string]*DriftSlot
}

// DriftSlot is the place of one stream's reports.
type DriftSlot struct {
	reports  *DriftReports
	node     string
	encoded  []byte // which, unlike the message, takes no more memory than the limit
	received time.Time
}

// Open gives a node's new stream an empty slot, in place of any that it had.
func (r *DriftReports) Open(node string) *DriftSlot {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.slots == nil {
		r.slots = map[string]*DriftSlot{}
	}
	r.slots[node] = &DriftSlot{reports: r, node: node}
	return r.slots[node]
}

// Close forgets the slot's report.
func (s *DriftSlot) Close() {
	s.reports.mu.Lock()
	defer s.reports.mu.Unlock()
	if s.reports.slots[s.node] == s {
		delete(s.reports.slots, s.node)
	}
}

// Put replaces the slot's report. One that is too large becomes a failed check.
func (s *DriftSlot) Put(latest *pb.DriftReport) error {
	if proto.Size(latest) > wire.MaxDriftReport {
		tooLarge := fmt.Errorf("the node's report is past the drift report limit of %d KiB", wire.MaxDriftReport>>10)
		latest = &pb.DriftReport{Findings: wire.Failure(report.NodeFailed, tooLarge)}
	}
	encoded, err := proto.Marshal(latest)
	s.reports.mu.Lock()
	defer s.reports.mu.Unlock()
	s.encoded, s.received = encoded, time.Now()
	return err
}

// Get returns a node's report and its age, or nil.
func (r *DriftReports) Get(node string) (*pb.DriftReport, time.Duration) {
	r.mu.Lock()
	var slot DriftSlot
	if found := r.slots[node]; found != nil {
		slot = *found
	}
	r.mu.Unlock()
	latest := &pb.DriftReport{}
	if len(slot.encoded) == 0 || proto.Unmarshal(slot.encoded, latest) != nil {
		return nil, 0
	}
	return latest, time.Since(slot.received)
}
