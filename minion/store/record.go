package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"kmaster/internal/base/durable"
)

// Record is a versioned file that holds one T and is replaced whole. The record adds and checks the version.
// By the entry's encoding, T is a struct for JSON, a protobuf message, or a string.
type Record[T any] struct {
	Entry Entry
	Path  string
}

// RecordIn returns the record that is an entry of a data folder, or a file below one.
func RecordIn[T any](d Dir, e Entry, below ...string) Record[T] {
	return Record[T]{e, d.Path(e, below...)}
}

// Read returns nil if there is no file. A file of a later release is a *durable.NewerError, and one that cannot be
// decoded a *DamagedError.
func (r Record[T]) Read() (*T, error) {
	data, err := os.ReadFile(r.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	value := new(T)
	version, err := layout[r.Entry].encoding.decode(data, value)
	if newer := r.Entry.refuseNewer(r.Path, version); newer != nil {
		return nil, newer
	}
	if err != nil || version < 1 {
		return nil, &DamagedError{r.Path, err}
	}
	return value, nil
}

// Write replaces the file atomically and durably.
func (r Record[T]) Write(value *T) error { return r.WriteAs(r.Entry.Version(), value) }

// WriteAs is Write in an earlier version, for a value of which an earlier release loses nothing.
func (r Record[T]) WriteAs(version int, value *T) error {
	data, err := layout[r.Entry].encoding.encode(version, value)
	if err != nil {
		return err
	}
	return durable.WriteFile(r.Path, data, 0o600)
}

// Overwrite writes in place and does not sync. It is for a value of fixed width whose loss does no harm.
func (r Record[T]) Overwrite(value *T) error {
	data, err := layout[r.Entry].encoding.encode(r.Entry.Version(), value)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(r.Path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

// Remove deletes the file durably, if there is one.
func (r Record[T]) Remove() error {
	if err := os.Remove(r.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return durable.SyncDir(filepath.Dir(r.Path))
}

// DamagedError is a file that no kminion has written as it is. Its reader says what the user can do about it.
type DamagedError struct {
	Path  string
	Cause error // may be nil
}

func (e *DamagedError) Error() string { return e.Path + " is damaged" }

// Damage returns the *DamagedError in err, or nil.
func Damage(err error) *DamagedError {
	damaged, _ := errors.AsType[*DamagedError](err)
	return damaged
}
