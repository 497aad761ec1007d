package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"

	"kmaster/internal/base/durable"
)

var errNoVersion = errors.New("it has no version")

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
		return header, lines, &DamagedError{path, errNoVersion}
	}
	return header, lines, nil
}
