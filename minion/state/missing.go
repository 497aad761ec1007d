package state

import (
	"fmt"
	"io/fs"
)

type missingError string

func (e missingError) Error() string { return string(e) }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

// Missing returns an error for something absent from the host that an earlier package or command might bring.
func Missing(format string, args ...any) error { return missingError(fmt.Sprintf(format, args...)) }
