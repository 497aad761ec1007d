package mount_test

import (
	"testing"

	"kmaster/test/statetest"
)

func TestFstab(t *testing.T) {
	statetest.Edits(t, statetest.Staged, "etc/fstab", map[string]statetest.Edit{
		"new": {SLS: "/mnt/a b/: {mount.mounted: [device: /dev/x, fstype: ext4, opts: [ro, nofail], pass_num: 2, mkmnt: true]}\n/swap: {mount.swap: []}",
			Before: "# c", After: "# c\n/dev/x\t\t/mnt/a\\040b\text4\tro,nofail\t0 2\n/swap\t\tnone\tswap\tdefaults\t0 0\n"},
		"other order": {SLS: "x: {mount.mounted: [name: /a, device: /dev/x, fstype: ext4, opts: 'ro,nofail']}", Before: "/dev/x /a/ ext4 nofail,ro\n"},
		"by device":   {SLS: "/b: {mount.mounted: [device: /dev/x, fstype: xfs]}", Before: "/dev/x /a xfs defaults 0 0\n", After: "/dev/x\t\t/b\txfs\tdefaults\t0 0\n"},
		"another device": {SLS: "/a: {mount.mounted: [device: UUID=1, fstype: xfs]}",
			Before: "/dev/x /a xfs defaults 0 0\n", After: "UUID=1\t\t/a\txfs\tdefaults\t0 0\n"},
		"another device, stacked by match_on": {SLS: "/a: {mount.mounted: [device: UUID=1, fstype: xfs, match_on: device]}",
			Before: "/dev/x /a xfs ro\n", After: "/dev/x /a xfs ro\nUUID=1\t\t/a\txfs\tdefaults\t0 0\n"},
		"by name": {SLS: "tmpfs: {mount.fstab_present: [fs_file: /b, fs_vfstype: tmpfs]}",
			Before: "tmpfs /a tmpfs ro\ntmpfs /b tmpfs ro\n", After: "tmpfs /a tmpfs ro\ntmpfs\t\t/b\ttmpfs\tdefaults\t0 0\n"},
		"not_change":      {SLS: "x: {mount.fstab_present: [fs_file: /a, fs_vfstype: tmpfs, not_change: true]}", Before: "x /a tmpfs ro\n"},
		"a swap priority": {SLS: "x: {mount.swap: [name: /swap]}", Before: "/swap none swap pri=5 0 0\n"},
		"removed": {SLS: "/a: {mount.unmounted: [persist: true]}\n/s1: {mount.fstab_absent: [fs_file: none]}",
			Before: "/dev/x /a xfs ro\n/s1 none swap sw\n/s2 none swap sw\n", After: "/s2 none swap sw\n"},
		"a space that is not ASCII": {SLS: "\"/a\u3000b\": {mount.mounted: [device: tmpfs, fstype: tmpfs]}",
			Before: "# c\n", After: "# c\ntmpfs\t\t/a\u3000b\ttmpfs\tdefaults\t0 0\n"},
		"fs_mount":     {SLS: "x: {mount.fstab_present: [fs_file: /a, fs_vfstype: tmpfs, fs_mount: false]}", Refusal: "add noauto"},
		"an option":    {SLS: "/a: {mount.mounted: [device: --all, fstype: xfs]}", Refusal: "dash"},
		"a line break": {SLS: `/a: {mount.mounted: [device: x, fstype: xfs, opts: "ro\nb"]}`, Refusal: "line break"},
		"match_on":     {SLS: "/a: {mount.mounted: [device: x, fstype: xfs, match_on: nope]}", Refusal: "want auto"},
	})
}

func TestMountByNamesTheDevice(t *testing.T) {
	n := statetest.New(t, `
/dev/x: {mount.fstab_present: [fs_file: /a, fs_vfstype: xfs, mount_by: uuid, mount: false, config: $DIR/fstab]}
LABEL=b: {mount.fstab_present: [fs_file: /b, fs_vfstype: xfs, mount_by: device, mount: false, config: $DIR/fstab]}
LABEL=c: {mount.fstab_absent: [fs_file: /c, mount_by: partuuid, config: $DIR/fstab]}`)
	n.Program("findfs", `echo "/dev/${1#*=}"`)
	n.Program("blkid", `echo "$6-of-${7#/dev/}"`)
	n.Seed(map[string]string{"fstab": "0644 PARTUUID=PARTUUID-of-c /c xfs ro\n"})
	n.Converges()
	n.ExpectFiles(map[string]string{"fstab": "0644 UUID=UUID-of-x\t\t/a\txfs\tdefaults\t0 0\n/dev/b\t\t/b\txfs\tdefaults\t0 0\n"})

	n = statetest.New(t, "/dev/x: {mount.fstab_absent: [fs_file: /a, mount_by: label, config: $DIR/fstab]}")
	n.Program("blkid", "exit 2")
	n.Refuses("no LABEL for /dev/x")
}

// Swap belongs to the whole kernel, so not even the lab can turn it on.
func TestSwapIsPlannedOnceAndFailsBeforeFstab(t *testing.T) {
	n := statetest.New(t, "a: {mount.swap: [name: $DIR/s, config: $DIR/fstab]}\nb: {mount.swap: [name: $DIR/s, config: $DIR/fstab]}")
	n.Seed(map[string]string{"s": "0600 "})
	n.Program("swapon", "exit 1")
	n.DryRun("changed a", "ok b")
	if changes := n.Apply("failed a", "failed b").States[0].Changes; len(changes) > 0 {
		t.Errorf("a failure reports %v", changes)
	}
	n.ExpectFiles(map[string]string{"s": "0600 "})
}
