//go:build !linux

package tree

import (
	"io/fs"
	"os"
)

// Only Linux can vouch that a path has no links. Elsewhere every path is followed element by element.

func statDirect(string) (size int64, permissions fs.FileMode, ok bool) { return 0, 0, false }

func openDirect(string) (*os.File, bool) { return nil, false }
