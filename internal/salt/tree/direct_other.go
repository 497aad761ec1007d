//go:build !linux

package tree

import "os"

// Only Linux can check in one call that a path has no links. Elsewhere every path is followed element by element.

func readDirect(string, int64) (directFile, bool) { return directFile{}, false }

func openDirect(string) (*os.File, bool) { return nil, false }
