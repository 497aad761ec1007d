package durable

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// FullError means that a write failed for want of space.
type FullError struct {
	Dir string
	Err error
}

func (e *FullError) Error() string {
	return fmt.Sprintf("the disk that holds %s is full (%v)", e.Dir, e.Err)
}

func (e *FullError) Unwrap() error { return e.Err }

// IsFull reports whether err comes from a full disk or a used-up quota.
func IsFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// Explain names dir in place of the temporary file that a full disk refused. Other errors, and nil, stay as they are.
func Explain(dir string, err error) error {
	if _, explained := errors.AsType[*FullError](err); explained || !IsFull(err) {
		return err
	}
	if errors.Is(err, syscall.EDQUOT) {
		return &FullError{dir, syscall.EDQUOT}
	}
	return &FullError{dir, syscall.ENOSPC}
}

// Space returns how many bytes are free on the disk that holds dir, and its size.
func Space(dir string) (free, size int64, err error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(disk.Bavail * uint64(disk.Bsize)), int64(disk.Blocks * uint64(disk.Bsize)), nil
}
