package durable

import (
	"errors"
	"fmt"
)

// NewerError refuses a file that a later release has written.
type NewerError struct {
	Path, Program string
	Found, Known  int
}

func (e *NewerError) Error() string {
	return fmt.Sprintf("%s has version %d, and this %s reads version %d: upgrade %[3]s", e.Path, e.Found, e.Program, e.Known)
}

// CheckVersion returns a *NewerError if the version found in a file is past the one that the program knows.
func CheckVersion(path, program string, found, known int) error {
	if found > known {
		return &NewerError{Path: path, Program: program, Found: found, Known: known}
	}
	return nil
}

// RequireVersion is CheckVersion for a format that has no earlier version to read, so that a lower number is damage.
func RequireVersion(path, program string, found, known int) error {
	if found < known {
		return fmt.Errorf("%s is damaged: it gives version %d, which no %s writes", path, found, program)
	}
	return CheckVersion(path, program, found, known)
}

// IsNewer reports whether err comes from CheckVersion.
func IsNewer(err error) bool {
	_, newer := errors.AsType[*NewerError](err)
	return newer
}
