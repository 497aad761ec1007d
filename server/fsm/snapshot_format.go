package fsm

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/base/durable"
	storepb "kmaster/proto/kmaster/store/v1"
)

// maxRecord is far above anything that calls can bring, and keeps a damaged size from taking all memory.
const maxRecord = 256 << 20

var errUnknownField = errors.New("it has a command or a field that this kmaster does not know: upgrade kmaster")

// KnownOnly decodes without the fields that this program does not know.
var KnownOnly = proto.UnmarshalOptions{DiscardUnknown: true}

// CheckVersion refuses the version of a command or a snapshot that this program cannot read.
func CheckVersion(found uint32) error {
	if found < firstVersion {
		return durable.RequireVersion("it", "kmaster", int(found), firstVersion)
	}
	return durable.CheckVersion("it", "kmaster", int(found), Version)
}

// decodeWhole refuses a message of which it would lose a part: a master that went on without that would differ from the
// others. Masters encode a message in one way only, so the size tells, and far sooner than a walk through it.
func decodeWhole(data []byte, into proto.Message) error {
	err := KnownOnly.Unmarshal(data, into)
	if err == nil && proto.Size(into) != len(data) {
		return errUnknownField
	}
	return err
}

// DecodeCommand decodes an entry of the Raft log, and refuses one that this program cannot apply whole.
func DecodeCommand(entry []byte) (*storepb.Command, error) {
	command := &storepb.Command{}
	err := decodeWhole(entry, command)
	if err == nil || command.Version > Version {
		err = CheckVersion(command.Version)
	}
	return command, err
}

// ReadRecord reads the next record of a snapshot, or returns io.EOF.
func ReadRecord(r *bufio.Reader, into *storepb.Record) error {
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
