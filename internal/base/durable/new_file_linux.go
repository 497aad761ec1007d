package durable

import (
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const ownFiles = "/proc/self/fd/"

// createUnnamed returns nil if the file system has no such files, or if there is no /proc by which to name one.
func createUnnamed(folder *os.Root) *os.File {
	if _, err := os.Stat(ownFiles); err != nil {
		return nil
	}
	file, _ := folder.OpenFile(".", os.O_WRONLY|unix.O_TMPFILE, 0o600) // a named file meets any other fault again
	return file
}

func linkUnnamed(file, folder *os.File, name string) error {
	return os.NewSyscallError("link", unix.Linkat(unix.AT_FDCWD, ownFiles+strconv.Itoa(int(file.Fd())), int(folder.Fd()), name, unix.AT_SYMLINK_FOLLOW))
}
