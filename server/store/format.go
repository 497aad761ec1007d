package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"

	"kmaster/internal/durable"
	storepb "kmaster/proto/kmaster/store/v1"
)

// maxRecord is far above anything that calls can bring, and keeps a damaged size from taking all memory.
const maxRecord = 256 << 20

var (
	errUnknownField = errors.New("it has a command or a field that this kmaster does not know: upgrade kmaster")
	knownOnly       = proto.UnmarshalOptions{DiscardUnknown: true}
)

func checkVersion(found uint32) error {
	if found < firstVersion {
		return durable.RequireVersion("it", "kmaster", int(found), firstVersion)
	}
	return durable.CheckVersion("it", "kmaster", int(found), version)
}

// decodeWhole refuses a message of which it would lose a part: a master that went on without that would differ from the
// others. Masters encode a message in one way only, so the size tells, and far sooner than a walk through it.
func decodeWhole(data []byte, into proto.Message) error {
	err := knownOnly.Unmarshal(data, into)
	if err == nil && proto.Size(into) != len(data) {
		return errUnknownField
	}
	return err
}

func decodeCommand(entry []byte) (*storepb.Command, error) {
	command := &storepb.Command{}
	err := decodeWhole(entry, command)
	if err == nil || command.Version > version {
		err = checkVersion(command.Version)
	}
	return command, err
}

func decodeEntry(entry *raft.Log) (*storepb.Command, error) {
	command, err := decodeCommand(entry.Data)
	if err != nil {
		return nil, fmt.Errorf("entry %d of the Raft log: %w", entry.Index, err)
	}
	return command, nil
}

// checkReadable keeps out of the log what a newer master has proposed, and would halt this one.
func checkReadable(command *storepb.Command) error {
	entry, err := proto.Marshal(command)
	if err == nil {
		_, err = decodeCommand(entry)
	}
	if err != nil {
		return fmt.Errorf("%w: the leader cannot read the command: %w", ErrNotCommitted, err)
	}
	return nil
}

// readRecord reads the next record of a snapshot, or returns io.EOF.
func readRecord(r *bufio.Reader, into *storepb.Record) error {
	size, err := binary.ReadUvarint(r)
	if err != nil {
		return err
	}
	if size > maxRecord {
		return errors.New("a record is damaged")
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(r, data); errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	return decodeWhole(data, into)
}

// checkStored refuses a log or a snapshot of a newer kmaster. It writes nothing, where Raft would first hold an election.
func checkStored(path string, snapshots raft.SnapshotStore) error {
	bolt, err := readBolt(path)
	if err != nil {
		return err
	}
	defer bolt.Close()
	if _, _, err := readMembership(bolt); err != nil {
		return err
	}
	covered, err := checkNewestSnapshot(snapshots)
	if err != nil {
		return err
	}
	last, err := bolt.LastIndex()
	for index := covered + 1; err == nil && index <= last; index++ {
		if entry := new(raft.Log); bolt.GetLog(index, entry) == nil && entry.Type == raft.LogCommand { // Raft reports a gap
			_, err = decodeEntry(entry)
		}
	}
	return err
}

// checkNewestSnapshot returns the last entry that the snapshot covers. It leaves damage to Raft, which tries the one before.
func checkNewestSnapshot(snapshots raft.SnapshotStore) (index uint64, err error) {
	all, err := snapshots.List()
	if err != nil || len(all) == 0 {
		return 0, err
	}
	newest, head := all[0], &storepb.Record{}
	if _, content, err := snapshots.Open(newest.ID); err == nil {
		defer content.Close()
		if readRecord(bufio.NewReader(content), head) == nil && head.GetVersion() > version {
			return 0, fmt.Errorf("the snapshot %s: %w", newest.ID, checkVersion(head.GetVersion()))
		}
	}
	return newest.Index, nil
}
