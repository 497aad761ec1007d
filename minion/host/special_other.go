//go:build !linux

package host

import (
	"errors"
	"os"
)

func mknod(*os.Root, string, MakeNode) error { return errors.ErrUnsupported }
