package tree

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Most paths have no link anywhere in them, and the kernel can check that in one call. When these functions
// report false, for whatever reason (a kernel before 5.6 is one), the caller follows the path element by element.

// readDirect describes the regular file at a path without links, and reads it if it is smaller than limit.
func readDirect(name string, limit int64) (found directFile, ok bool) {
	fd, err := openWithoutLinks(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY)
	if err != nil {
		return directFile{}, false
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return directFile{}, false
	}
	found = directFile{size: stat.Size, mode: fs.FileMode(stat.Mode).Perm()}
	if found.size >= limit {
		return found, true
	}
	buffer := make([]byte, found.size+1) // the spare byte shows a file that has grown
	n, err := unix.Read(fd, buffer)
	found.content = buffer[:found.size]
	return found, err == nil && n == len(found.content)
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
