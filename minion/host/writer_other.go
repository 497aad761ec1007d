//go:build !linux

package host

import (
	"os"
	"syscall"
	"time"
)

// Minions run on Linux only. Elsewhere this package serves the offline commands, which write nothing.

func syncFileSystems(map[string]bool) error { return syscall.Sync() }

func copyExtendedAttributes(string, *os.File) {}

func openDirect(name string, flags int) (*os.File, error) { return os.OpenFile(name, flags, 0) }

func accessedOf(*syscall.Stat_t) time.Time { return time.Time{} }

func inodeOf(*syscall.Stat_t) (uint64, time.Time) { return 0, time.Time{} }
