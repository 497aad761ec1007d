package host

import (
	"errors"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// syncFileSystems syncs each file system that holds one of the paths, once.
func syncFileSystems(paths map[string]bool) error {
	synced := map[uint64]bool{}
	for name := range paths {
		var stat unix.Stat_t
		if unix.Lstat(name, &stat) != nil || synced[stat.Dev] {
			continue // a later step removed it, and made its folder dirty
		}
		file, err := os.OpenFile(name, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW, 0)
		if err != nil {
			file, err = os.Open(path.Dir(name))
		}
		if err != nil {
			return err
		}
		if err := errors.Join(os.NewSyscallError("syncfs", unix.Syncfs(int(file.Fd()))), file.Close()); err != nil {
			return err
		}
		synced[stat.Dev] = true
	}
	return nil
}

// copyExtendedAttributes gives a replacement the SELinux label, ACL and user attributes of the file it replaces.
// As with cp -a, an attribute that the file system or the user's rights do not allow is left out.
func copyExtendedAttributes(from string, to *os.File) {
	size, err := unix.Llistxattr(from, nil)
	if err != nil {
		return
	}
	_ = unix.Fremovexattr(int(to.Fd()), "system.posix_acl_access") // from its folder's default, which the old file may not have
	if size == 0 {
		return
	}
	const maxAttribute = 64 << 10
	buffer := make([]byte, maxAttribute)
	if size, err = unix.Llistxattr(from, buffer); err != nil {
		return
	}
	for name := range strings.SplitSeq(string(buffer[:size]), "\x00") {
		// Capabilities and integrity hashes vouch for the old content.
		if strings.HasPrefix(name, "security.") && name != "security.selinux" {
			continue
		}
		if size, err := unix.Lgetxattr(from, name, buffer); err == nil {
			_ = unix.Fsetxattr(int(to.Fd()), name, buffer[:size], 0)
		}
	}
}
