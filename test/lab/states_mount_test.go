//go:build lab

package lab_test

import "testing"

func TestMountStates(t *testing.T) {
	s := bootSubject(t)
	for _, r := range mountRows {
		t.Run(r.name, func(t *testing.T) { s.meets(t, r) })
	}
}

var mountRows = []row{
	{
		name: "an absent device fails, even with nofail",
		sls: `/mnt/uuid: {mount.mounted: [device: UUID=0badc0de-0000-4000-8000-000000000000, fstype: ext4, mkmnt: true, opts: nofail]}
/mnt/node: {mount.mounted: [device: /dev/t-absent, fstype: ext4, mkmnt: true, opts: nofail]}
LABEL=t-absent: {mount.fstab_present: [fs_file: /mnt, fs_vfstype: ext4, fs_mntops: nofail]}
/mnt/uuid/data: {file.managed: [contents: x, makedirs: true, require: [mount: /mnt/uuid]]}`,
		want: "failed failed failed blocked", says: "set mount: False",
		probe: `grep -c /mnt /etc/fstab || true; find /mnt -type f`, prints: "0",
	},
	{
		name: "unless only its line is wanted",
		sls:  "/mnt/later: {mount.mounted: [device: LABEL=t-absent, fstype: ext4, opts: nofail, mount: false]}", want: "changed",
		probe: `grep /mnt/later /etc/fstab`, prints: "LABEL=t-absent /mnt/later ext4 nofail 0 0",
	},
	{
		name:  "a helper that succeeds and mounts nothing",
		setup: `ln -s /bin/true /sbin/mount.idle`,
		sls:   "/mnt/idle: {mount.mounted: [device: x, fstype: idle, mkmnt: true]}", planned: "changed", want: "failed", says: "nothing is mounted",
		probe: `grep -c idle /etc/fstab || true`, prints: "0",
	},
	{
		name: "options that the kernel prints in another form, or not at all",
		setup: `mkdir /mnt/{proc,counted,share,half,plain}; mount -t proc -o hidepid=2 proc /mnt/proc
			mount -t tmpfs -o nr_inodes=1k,size=1025,mode=700,uid=daemon x /mnt/counted; mount -t tmpfs -o size=10% x /mnt/share
			mount -t tmpfs x /mnt/half; mount -t tmpfs -o nr_blocks=1k x /mnt/plain`,
		sls: `/mnt/proc: {mount.mounted: [device: proc, fstype: proc, opts: 'hidepid=2,gid=0', persist: false]}
/mnt/counted: {mount.mounted: [device: x, fstype: tmpfs, opts: 'nr_inodes=1k,size=1025,mode=0700,uid=daemon', persist: false]}
/mnt/share: {mount.mounted: [device: x, fstype: tmpfs, opts: size=10%, persist: false]}
/mnt/half: {mount.mounted: [device: x, fstype: tmpfs, opts: 'size=50%,mode=1777,noexec,exec', persist: false]}
/mnt/plain: {mount.mounted: [device: x, fstype: tmpfs, opts: nr_blocks=1k, persist: false]}`,
		want: "ok ok ok ok ok",
	},
	{
		name: "a change to such options remounts",
		sls: `/mnt/proc: {mount.mounted: [device: proc, fstype: proc, opts: hidepid=1, persist: false]}
/mnt/counted: {mount.mounted: [device: x, fstype: tmpfs, opts: nr_inodes=2k, persist: false]}
/mnt/share: {mount.mounted: [device: x, fstype: tmpfs, opts: size=20%, persist: false]}`,
		want:  "changed changed changed",
		probe: `grep -oE 'hidepid=noaccess|nr_inodes=2048' /proc/mounts`, prints: "hidepid=noaccess nr_inodes=2048",
	},
	{
		name:  "an option that only a helper knows, and its own name for the device",
		setup: `printf '#!/bin/sh\nexec mount -i -t tmpfs "relay:/" "$2"\n' >/sbin/mount.own; chmod +x /sbin/mount.own`,
		sls:   "/mnt/own: {mount.mounted: [device: 'server:/own', fstype: own, mkmnt: true, opts: colour=red]}", want: "changed",
		probe: `findmnt -no SOURCE /mnt/own`, prints: "relay:/",
	},
	{
		name: "and a change to either", setup: `touch /mnt/own/old`,
		sls: "/mnt/own: {mount.mounted: [device: 'server:/other', fstype: own, opts: colour=blue]}", want: "changed",
		probe: `ls /mnt/own; findmnt -sno SOURCE,OPTIONS /mnt/own`, prints: "server:/other colour=blue",
	},
	{
		name:  "a mount that is read-only unasked",
		setup: `mkdir /mnt/{frozen,origin,bound}; mount -t tmpfs -o ro x /mnt/frozen; mount -o bind,ro /mnt/origin /mnt/bound`,
		sls: `/mnt/frozen: {mount.mounted: [device: x, fstype: tmpfs, persist: false]}
/mnt/bound: {mount.mounted: [device: /mnt/origin, fstype: none, opts: bind, persist: false]}`,
		want: "changed changed", probe: `touch /mnt/{frozen,bound}/x && echo written`, prints: "written",
	},
	{
		name: "a user's link is no mount point", setup: `useradd -m mallory; mkdir /mnt/roots; runuser -u mallory -- ln -s /mnt/roots ~mallory/disk`,
		sls: "/home/mallory/disk: {mount.mounted: [device: x, fstype: tmpfs]}", want: "failed", says: "link",
		probe: `grep -c /mnt/roots /proc/mounts || true`, prints: "0",
	},
	{
		name: "a state's own hints about options",
		sls: `/mnt/counted: {mount.mounted: [device: x, fstype: tmpfs, opts: 'few,size=9m', persist: false,
  extra_mount_translate_options: {few: nr_inodes=2k}, extra_mount_ignore_fs_keys: {tmpfs: [size]}]}`,
		want: "ok",
	},
	{
		name: "an option that a remount passes over",
		sls:  "/mnt/counted: {mount.mounted: [device: x, fstype: tmpfs, opts: mode=0711]}", planned: "changed", want: "failed", says: "still lacks the wanted mode",
		probe: `stat -c %a /mnt/counted; findmnt -sno OPTIONS /mnt/counted`, prints: "700 mode=0711",
	},
}
