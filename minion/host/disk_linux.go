package host

import (
	"errors"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// openDirect opens a path that must have no link in it. Without openat2, only the flags see to that.
func openDirect(name string, flags int) (*os.File, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC | unix.O_LARGEFILE), Resolve: unix.RESOLVE_NO_SYMLINKS})
	switch {
	case err == nil:
		return os.NewFile(uintptr(fd), name), nil
	case errors.Is(err, unix.ENOSYS), errors.Is(err, unix.EPERM), errors.Is(err, unix.EINTR):
		return os.OpenFile(name, flags, 0)
	}
	return nil, pathError("open", name, err)
}

func accessedOf(stat *syscall.Stat_t) time.Time { return time.Unix(stat.Atim.Unix()) }

func inodeOf(stat *syscall.Stat_t) (device uint64, changed time.Time) {
	return stat.Dev, time.Unix(stat.Ctim.Unix())
}
