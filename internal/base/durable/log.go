package durable

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
)

// A log's header starts with the length and the checksum of the part that has been synced. The field has a fixed
// width and lies in the first sector, so it can be rewritten in place.
const (
	syncedKey    = `{"synced":"`
	syncedFormat = syncedKey + `%016x-%08x",`
	syncedWidth  = len(syncedKey) + 16 + 1 + 8 + len(`",`)
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Log is a file of JSON lines that grows at its end. The first line is an object, the header. A reader can tell the
// torn end that a crash leaves, which was never synced, from damage to what was.
type Log struct {
	file     *os.File
	size     int64 // from the end of the synced field, as is sum
	sum      uint32
	unsynced bool
}

// WriteLog replaces path atomically by a log with these lines.
func WriteLog(path string, lines []byte) error {
	rest := lines[len("{"):]
	return WriteFile(path, append(fmt.Appendf(nil, syncedFormat, len(rest), crc32.Checksum(rest, castagnoli)), rest...), 0o600)
}

// CreateLog is WriteLog for a log that is to grow.
func CreateLog(path string, lines []byte) (*Log, error) {
	if err := WriteLog(path, lines); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	rest := lines[len("{"):]
	return &Log{file: file, size: int64(len(rest)), sum: crc32.Checksum(rest, castagnoli)}, nil
}

// Append adds lines, which are durable after the next Sync. A write that fails is overwritten by the next.
func (l *Log) Append(lines []byte) error {
	if _, err := l.file.WriteAt(lines, int64(syncedWidth)+l.size); err != nil {
		return err
	}
	l.size, l.sum, l.unsynced = l.size+int64(len(lines)), crc32.Update(l.sum, castagnoli, lines), true
	return nil
}

// Sync makes every line durable.
func (l *Log) Sync() error {
	if !l.unsynced {
		return nil
	}
	if err := l.file.Sync(); err != nil {
		return err
	}
	l.unsynced = false
	// The header may lag behind the lines and still be true, so this needs neither a sync nor to succeed.
	_, _ = l.file.WriteAt(fmt.Appendf(nil, syncedFormat, l.size, l.sum), 0)
	return nil
}

// Commit is Append and Sync. If either fails, the next write takes the place of these lines.
func (l *Log) Commit(lines []byte) error {
	before := *l
	err := l.Append(lines)
	if err == nil {
		err = l.Sync()
	}
	if err != nil {
		*l = before
	}
	return err
}

// Close lets go of the file, and syncs nothing.
func (l *Log) Close() error { return l.file.Close() }

// CheckLog says how the content of a log is damaged, if it is. A reader skips the lines that do not parse: in a log
// that passes, they were never synced, so nothing that they announce has happened.
func CheckLog(data []byte) error {
	if !bytes.HasPrefix(data, []byte(syncedKey)) {
		return checkLines(data)
	}
	var size uint64
	var sum uint32
	field, rest := data[:min(len(data), syncedWidth)], data[min(len(data), syncedWidth):]
	switch _, err := fmt.Sscanf(string(field), syncedFormat, &size, &sum); {
	case len(rest) == 0, err == nil && size > uint64(len(rest)):
		return errors.New("its end is missing")
	case err != nil, crc32.Checksum(rest[:size], castagnoli) != sum:
		return errors.New("it does not match its checksum")
	}
	return nil
}

// checkLines checks a log from before the synced field. Only its last line can have been torn, and not its header.
func checkLines(data []byte) error {
	if !bytes.Contains(data, []byte("\n")) {
		return errors.New("it has no header")
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if bytes.HasSuffix(line, []byte("\n")) && !json.Valid(line) {
			return fmt.Errorf("line %d cannot be read", number)
		}
	}
	return nil
}
