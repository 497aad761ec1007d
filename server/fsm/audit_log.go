package fsm

import (
	"bytes"
	"compress/flate"
	"crypto/sha256"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// A longer list of nodes is kept once, however many entries have it.
	maxListedNodes = 4
	// A client repeats a request for as long as it waits for a master.
	repeatWindow = time.Hour
)

// auditLog is who did what. Its entries refer to nothing else in the state, so they outlive jobs, revisions and users.
type auditLog struct {
	records []auditRecord       // oldest first
	sets    map[string]*nodeSet // by hash
	shares  map[owner]*share
	held    [ranks]amount
	size    int
}

func newAuditLog() auditLog { return auditLog{sets: map[string]*nodeSet{}, shares: map[owner]*share{}} }

type auditRecord struct {
	packed   packedRecord
	sequence uint64
	share    *share
}

// packedRecord is an audit record as a snapshot has it, which takes a third of the memory of the message.
type packedRecord []byte

// packRecord cannot fail: only bad UTF-8 would do that, and a record's texts come from commands, which were encoded once.
func packRecord(record *storepb.AuditRecord) packedRecord {
	packed, _ := proto.Marshal(&storepb.Record{Item: &storepb.Record_Audit{Audit: record}})
	return packed
}

func (p packedRecord) unpack() *storepb.AuditRecord {
	var record storepb.Record
	_ = proto.Unmarshal(p, &record) // packRecord has made it
	return record.GetAudit()
}

type nodeSet struct {
	record *storepb.NodeSet
	uses   [ranks]int
}

func (l *auditLog) note(record *storepb.AuditRecord, now *timestamppb.Timestamp, clusterVersion uint32) {
	if !l.isRepeat(record, now.AsTime()) {
		l.append(record, now, clusterVersion)
	}
}

func (l *auditLog) append(record *storepb.AuditRecord, now *timestamppb.Timestamp, clusterVersion uint32) {
	entry := record.Entry
	entry.Sequence, entry.Time, entry.NodeCount = 1, now, uint32(len(entry.Nodes))
	if len(l.records) > 0 {
		entry.Sequence = l.records[len(l.records)-1].sequence + 1
	}
	if len(entry.Nodes) > maxListedNodes {
		record.NodeSet, entry.Nodes = l.internNodeSet(entry.Nodes), nil
	}
	l.push(record)
	l.makeRoom(clusterVersion)
}

func (l *auditLog) isRepeat(record *storepb.AuditRecord, now time.Time) bool {
	if len(record.Request) == 0 {
		return false
	}
	for _, kept := range slices.Backward(l.records) {
		if !bytes.Contains(kept.packed, record.Request) { // far quicker than unpacking
			continue
		}
		old := kept.packed.unpack()
		if now.Sub(old.Entry.Time.AsTime()) > repeatWindow {
			break
		}
		a, b := old.Entry, record.Entry
		if bytes.Equal(old.Request, record.Request) && a.User == b.User && a.Action == b.Action && a.Subject == b.Subject && a.Detail == b.Detail {
			return true
		}
	}
	return false
}

// internNodeSet stores a list of nodes once, and returns its hash.
func (l *auditLog) internNodeSet(nodes []string) []byte {
	text := []byte(strings.Join(slices.Sorted(slices.Values(nodes)), "\n"))
	hash := sha256.Sum256(text)
	if l.sets[string(hash[:])] == nil {
		var packed bytes.Buffer // nothing below can fail on it
		w, _ := flate.NewWriter(&packed, flate.DefaultCompression)
		_, _ = w.Write(text)
		_ = w.Close()
		l.addSet(&storepb.NodeSet{Hash: hash[:], Nodes: bytes.Clone(packed.Bytes())})
	}
	return hash[:]
}

func (l *auditLog) addSet(set *storepb.NodeSet) {
	l.sets[string(set.Hash)] = &nodeSet{record: set}
	l.size += len(set.Nodes)
}

func (l *auditLog) save(add func(*storepb.Record)) {
	for _, hash := range sortedKeys(l.sets) {
		add(&storepb.Record{Item: &storepb.Record_NodeSet{NodeSet: l.sets[hash].record}})
	}
	for _, kept := range l.records {
		record := &storepb.Record{}
		record.ProtoReflect().SetUnknown(protoreflect.RawFields(kept.packed)) // which is written out as it is
		add(record)
	}
}

// Audit sends what a request selects from the audit log as it stands now. A slow receiver holds up nothing.
func (s *State) Audit(request *pb.AuditRequest, send func(*pb.AuditResponse) error) error {
	s.mu.RLock()
	records, reader := slices.Clone(s.audit.records), nodeReader{sets: map[string][]byte{}}
	for hash, set := range s.audit.sets {
		reader.sets[hash] = set.record.Nodes
	}
	s.mu.RUnlock()

	if whole := afterLastGap(records); whole != nil && whole.Sequence > request.After+1 && !request.Since.AsTime().After(whole.Time.AsTime()) {
		if err := send(&pb.AuditResponse{Event: &pb.AuditResponse_KeptSince{KeptSince: whole.Time}}); err != nil {
			return err
		}
	}
	for _, kept := range records {
		record := kept.packed.unpack()
		if !selects(request, record.Entry) {
			continue
		}
		nodes, err := reader.nodesOf(record)
		if err != nil {
			return err
		}
		if request.Node != "" && !slices.Contains(nodes, request.Node) {
			continue
		}
		entry := record.Entry
		entry.Nodes = nodes
		if request.MaxNodes > 0 {
			entry.Nodes = nodes[:min(uint32(len(nodes)), request.MaxNodes)]
		}
		if err := send(&pb.AuditResponse{Event: &pb.AuditResponse_Entry{Entry: entry}}); err != nil {
			return err
		}
	}
	return nil
}

// afterLastGap returns the entry from which none was dropped, or nil if none ever was.
func afterLastGap(records []auditRecord) *pb.AuditEntry {
	for at, kept := range slices.Backward(records) {
		if at == 0 && kept.sequence > 1 || at > 0 && kept.sequence > records[at-1].sequence+1 {
			return kept.packed.unpack().Entry
		}
	}
	return nil
}

func selects(request *pb.AuditRequest, entry *pb.AuditEntry) bool {
	at := entry.Time.AsTime()
	return entry.Sequence > request.After && (request.User == "" || strings.EqualFold(request.User, entry.User)) &&
		!at.Before(request.Since.AsTime()) && (request.Until == nil || at.Before(request.Until.AsTime()))
}

// nodeReader unpacks node sets, and remembers the last, which the next entry is likely to have too.
type nodeReader struct {
	sets  map[string][]byte
	hash  []byte
	nodes []string
}

func (r *nodeReader) nodesOf(record *storepb.AuditRecord) ([]string, error) {
	if len(record.NodeSet) == 0 {
		return record.Entry.Nodes, nil
	}
	if !bytes.Equal(r.hash, record.NodeSet) {
		text, err := io.ReadAll(flate.NewReader(bytes.NewReader(r.sets[string(record.NodeSet)])))
		if err != nil {
			return nil, errors.Join(errors.New("a list of nodes in the audit log is damaged"), err)
		}
		r.hash, r.nodes = record.NodeSet, strings.Split(string(text), "\n")
	}
	return r.nodes, nil
}
