package tree

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Most paths have no link anywhere in them, and the kernel can vouch for that in one call. When these functions
// report false, for whatever reason (a kernel before 5.6 is one), the caller follows the path element by element.

// statDirect describes the regular file at a path without links.
func statDirect(name string) (size int64, permissions fs.FileMode, ok bool) {
	fd, err := openWithoutLinks(name, unix.O_PATH)
	if err != nil {
		return 0, 0, false
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	ok = unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFREG
	return stat.Size, fs.FileMode(stat.Mode).Perm(), ok
}

// openDirect opens the file at a path without links.
func openDirect(name string) (*os.File, bool) {
	fd, err := openWithoutLinks(name, unix.O_RDONLY)
	if err != nil {
		return nil, false
	}
	return os.NewFile(uintptr(fd), name), true
}

func openWithoutLinks(name string, flags uint64) (int, error) {
	return unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
}
