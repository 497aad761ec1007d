package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"kmaster/internal/base/durable"
)

// ErrNoVersion describes the damage of a file that does not say its version.
var ErrNoVersion = errors.New("it has no version")

// CheckLogVersion refuses a log of a later release, and reads only its header. It passes one that cannot be read.
func CheckLogVersion(e Entry, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return nil //nolint:nilerr // it has no version to refuse
	}
	defer file.Close()
	var header json.RawMessage
	_ = json.NewDecoder(file).Decode(&header) // nor has one that is damaged
	return e.refuseNewer(path, jsonVersion(header))
}

// ReadLog returns the header and the other lines of a durable.Log, or nothing if there is no file. A log of a later
// release is a *durable.NewerError. With a *DamagedError the lines are still returned, for what can be read of them.
func ReadLog(e Entry, path string) (header, lines []byte, err error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	header, lines, _ = bytes.Cut(data, []byte("\n"))
	version := jsonVersion(header)
	if err := e.refuseNewer(path, version); err != nil {
		return nil, nil, err
	}
	if err := durable.CheckLog(data); err != nil {
		return header, lines, &DamagedError{path, err}
	}
	if version == 0 {
		return header, lines, &DamagedError{path, ErrNoVersion}
	}
	return header, lines, nil
}
