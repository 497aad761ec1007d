//go:build !linux

package tree

import "os"

// Only Linux can check in one call that a path has no links. Elsewhere every path is followed element by element.

func lookDirect(string, int64) (look, bool) { return look{}, false }

func openDirect(string) (*os.File, bool) { return nil, false }
