package cluster

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/hashicorp/raft"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// The names that Raft's store of snapshots uses.
const (
	snapshotsFolder = "snapshots"
	snapshotName    = "%d-%d-%d"
	snapshotMeta    = "meta.json"
	snapshotState   = "state.bin"
)

// storedSnapshot is a folder that is named as a snapshot. Raft's own list leaves out, in silence, those that it cannot read.
type storedSnapshot struct {
	path        string
	term, index uint64
	taken       time.Time
	voters      raft.Configuration
	version     uint32
	damage      error
}

func (s *storedSnapshot) lastIndex() uint64 {
	if s == nil {
		return 0
	}
	return s.index
}

// listSnapshots reads all snapshots through, and lists them newest first.
func listSnapshots(dir string) ([]*storedSnapshot, error) {
	entries, err := os.ReadDir(filepath.Join(dir, snapshotsFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var all []*storedSnapshot
	for _, entry := range entries {
		s := &storedSnapshot{path: filepath.Join(dir, snapshotsFolder, entry.Name())}
		var millis int64
		if _, err := fmt.Sscanf(entry.Name(), snapshotName, &s.term, &s.index, &millis); err != nil || fmt.Sprintf(snapshotName, s.term, s.index, millis) != entry.Name() {
			continue // such as one that a crash has left unfinished
		}
		s.taken, s.damage = time.UnixMilli(millis), s.read()
		if _, unread := errors.AsType[*fs.PathError](s.damage); unread && !errors.Is(s.damage, fs.ErrNotExist) && !errors.Is(s.damage, syscall.EIO) {
			return nil, s.damage // a lack of permission is no damage
		}
		all = append(all, s)
	}
	slices.SortFunc(all, func(a, b *storedSnapshot) int {
		return cmp.Or(cmp.Compare(b.term, a.term), cmp.Compare(b.index, a.index), b.taken.Compare(a.taken))
	})
	return all, nil
}

func newestWhole(snapshots []*storedSnapshot) *storedSnapshot {
	if at := slices.IndexFunc(snapshots, func(s *storedSnapshot) bool { return s.damage == nil }); at >= 0 {
		return snapshots[at]
	}
	return nil
}

func (s *storedSnapshot) read() error {
	text, err := os.ReadFile(filepath.Join(s.path, snapshotMeta))
	if err != nil {
		return err
	}
	var meta struct {
		raft.SnapshotMeta
		CRC []byte
	}
	if json.Unmarshal(text, &meta) != nil || meta.ID != filepath.Base(s.path) || meta.Term != s.term || meta.Index != s.index ||
		meta.Version != raft.SnapshotVersionMax || meta.ConfigurationIndex == 0 || meta.ConfigurationIndex > meta.Index ||
		checkVoters(meta.Configuration) != nil {
		return fmt.Errorf("its %s is cut short or overwritten", snapshotMeta)
	}
	file, err := os.Open(filepath.Join(s.path, snapshotState))
	if err != nil {
		return err
	}
	defer file.Close()
	sum := crc64.New(crc64.MakeTable(crc64.ECMA))
	switch size, err := io.Copy(sum, file); {
	case err != nil:
		return err
	case size != meta.Size:
		return fmt.Errorf("its %s has %d bytes and should have %d", snapshotState, size, meta.Size)
	case !bytes.Equal(sum.Sum(nil), meta.CRC):
		return fmt.Errorf("its %s does not match its checksum", snapshotState)
	}
	var head storepb.Record
	_ = fsm.ReadRecord(bufio.NewReader(io.NewSectionReader(file, 0, meta.Size)), &head) // a restore says what it cannot read
	s.voters, s.version = meta.Configuration, head.GetVersion()
	return nil
}
