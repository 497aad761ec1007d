//go:build lab

package modules_test

import "testing"

func TestBlockdev(t *testing.T) {
	n := bootToolNode(t, "blockdev", "e2fsprogs xfsprogs")
	n.Run(t, "truncate -s 320M /root/image")
	const kind = "blkid -p -o value -s TYPE /root/image"
	n.Converges(t, "/root/image: {blockdev.formatted: [inode_size: 512, lazy_itable_init: 1]}", "changed", kind, "ext4")
	n.fails(t, "/root/image: {blockdev.formatted: [fs_type: xfs]}", "holds data of the type ext4")
	n.Run(t, "wipefs -a /root/image")
	n.fails(t, "/root/image: blockdev.formatted", "no known type")
	n.Converges(t, "/root/image: {blockdev.formatted: [fs_type: xfs, force: True]}", "changed", kind, "xfs")
	n.Converges(t, "/root/image: {blockdev.formatted: [force: True]}", "changed", kind, "ext4")
	n.gives(t, "disk.fstype('/root/image')", "ext4")
}
