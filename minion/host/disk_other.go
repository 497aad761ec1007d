//go:build !linux

package host

import (
	"os"
	"syscall"
	"time"
)

func openDirect(name string, flags int) (*os.File, error) { return os.OpenFile(name, flags, 0) }

func accessedOf(*syscall.Stat_t) time.Time { return time.Time{} }

func inodeOf(*syscall.Stat_t) (uint64, time.Time) { return 0, time.Time{} }
