package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster/boltfile"
	"kmaster/server/fsm"
)

// The names that Raft and its store use.
const (
	entriesBucket  = "logs"
	settingsBucket = "conf"
	termKey        = "CurrentTerm"
	voteTermKey    = "LastVoteTerm"
)

// storedLog is what raft.db was found to hold, before Raft starts.
type storedLog struct {
	path, id    string
	membership  *storepb.Membership
	term        uint64
	terms       map[uint64]uint64 // of the entries, by index
	last        uint64
	voters      raft.Configuration // the newest
	votersIndex uint64
}

// readStoredLog reads every entry, and decodes the commands that come after a snapshot.
func readStoredLog(path string, covered uint64) (*storedLog, error) {
	keys, err := boltfile.Keys(path)
	if _, isDamage := errors.AsType[boltfile.Damage](err); isDamage || errors.Is(err, syscall.EIO) {
		return nil, damaged(path, "%v", err)
	} else if err != nil {
		return nil, err
	}
	if _, ok := keys[entriesBucket]; !ok || !slices.Contains(keys[settingsBucket], idKey) {
		return nil, damaged(path, "its entries or this master's ID are gone")
	}
	bolt, err := readBolt(path)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	defer bolt.Close()
	l := &storedLog{path: path, terms: map[uint64]uint64{}}
	if err := l.readSettings(bolt); err != nil {
		return nil, err
	}
	for _, key := range keys[entriesBucket] {
		if len(key) != 8 {
			return nil, damaged(path, "the entry after %d has no number", l.last)
		}
		if err := l.add(bolt, binary.BigEndian.Uint64([]byte(key)), covered); err != nil {
			return nil, err
		}
	}
	return l, nil
}

func (l *storedLog) readSettings(bolt raft.StableStore) (err error) {
	if l.id, l.membership, err = readMembership(bolt); errors.Is(err, proto.Error) {
		return damaged(l.path, "this master's membership is overwritten")
	} else if err != nil {
		return fmt.Errorf("open %s: %w", l.path, err)
	}
	for _, key := range []string{termKey, voteTermKey} {
		switch value, err := bolt.Get([]byte(key)); {
		case errors.Is(err, raftboltdb.ErrKeyNotFound):
		case err != nil || len(value) != 8:
			return damaged(l.path, "its term is overwritten")
		case key == termKey:
			l.term = binary.BigEndian.Uint64(value)
		}
	}
	return nil
}

func (l *storedLog) add(bolt raft.LogStore, index, covered uint64) error {
	var entry raft.Log
	overwritten := func() error { return damaged(l.path, "entry %d is overwritten", index) }
	if err := readEntry(bolt, index, &entry); err != nil {
		if command, newer := fsm.DecodeCommand(entry.Data); command.Version > fsm.Version { // whose checksums may differ
			return damaged(l.path, "entry %d is overwritten, unless a newer kmaster wrote it (%v)", index, newer)
		}
		return overwritten()
	}
	if entry.Term == 0 || l.last > covered && entry.Term < l.terms[l.last] {
		return overwritten()
	}
	l.terms[index], l.last = entry.Term, index
	switch entry.Type {
	case raft.LogNoop, raft.LogBarrier:
	case raft.LogConfiguration:
		l.voters, l.votersIndex = decodeVoters(entry.Data), index
		if checkVoters(l.voters) != nil {
			return overwritten()
		}
	case raft.LogCommand:
		if index <= covered {
			break
		}
		if _, err := decodeEntry(&entry); errors.Is(err, proto.Error) || len(entry.Data) == 0 {
			return overwritten()
		} else if err != nil {
			return fmt.Errorf("open %s: %w", l.path, err)
		}
	default:
		return overwritten()
	}
	return nil
}

// decodeVoters returns nobody for data that makes Raft's decoder panic.
func decodeVoters(data []byte) raft.Configuration {
	defer func() { _ = recover() }()
	return raft.DecodeConfiguration(data)
}

// firstGap returns the first entry after covered that is missing although a later one is there, or 0.
func (l *storedLog) firstGap(covered uint64) uint64 {
	for index := covered + 1; index <= l.last; index++ {
		if l.terms[index] == 0 {
			return index
		}
	}
	return 0
}
