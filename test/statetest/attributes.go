package statetest

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"kmaster/minion/host"
)

// ACLForUser77 is u::rwx,u:77:r,g::r,m::rx,o::- as the kernel stores it.
const ACLForUser77 = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x02\x00\x04\x00\x4d\x00\x00\x00" +
	"\x04\x00\x04\x00\xff\xff\xff\xff" + "\x10\x00\x05\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

// FilesExactly is Files with the owner and the extended attributes of each, and the time of each file.
func (n *Node) FilesExactly() map[string]string {
	files := n.Files()
	for name := range files {
		at := filepath.Join(n.Dir, name)
		info, err := os.Lstat(at)
		n.must(err)
		attributes, err := host.ReadExtended(at)
		n.must(err)
		stat := info.Sys().(*syscall.Stat_t)
		files[name] += fmt.Sprintf(" %d:%d %q", stat.Uid, stat.Gid, attributes)
		if info.Mode().IsRegular() {
			files[name] += info.ModTime().String()
		}
	}
	return files
}
