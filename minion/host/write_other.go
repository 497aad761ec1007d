//go:build !linux

package host

import (
	"os"
	"syscall"
)

// Minions run on Linux only. Elsewhere this package serves the offline commands, which write nothing.

func syncFileSystems(map[string]bool) error { return syscall.Sync() }

func copyExtendedAttributes(string, *os.File) {}
