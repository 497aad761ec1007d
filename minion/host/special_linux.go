package host

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// mknod makes a node that nobody may open.
func mknod(folder *os.Root, name string, s MakeNode) error {
	dir, err := folder.Open(".")
	if err != nil {
		return err
	}
	defer dir.Close()
	kind := uint32(unix.S_IFIFO)
	if s.Mode&fs.ModeCharDevice != 0 {
		kind = unix.S_IFCHR
	} else if s.Mode&fs.ModeDevice != 0 {
		kind = unix.S_IFBLK
	}
	return unix.Mknodat(int(dir.Fd()), name, kind, int(s.Number))
}
