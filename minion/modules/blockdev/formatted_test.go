package blockdev_test

import (
	"strings"
	"testing"

	"kmaster/internal/salt/sls"
	"kmaster/minion/engine"
	"kmaster/test/statetest"
)

// node has an image that starts with what blkid is to say of it.
func node(t *testing.T, arguments, image string) *statetest.Node {
	n := statetest.New(t, "x: {blockdev.formatted: [name: $DIR/image, "+arguments+"]}")
	n.Program("blkid", `grep -a TYPE= $4 || exit 2`)
	n.Program("wipefs", `: >$3`)
	n.Program("mkfs.ext4", `echo TYPE=ext4 >$DIR/image`)
	n.Program("mkfs.idle", ``)
	n.Seed(map[string]string{"image": "0600 " + image})
	return n
}

func TestOnlyABlankDeviceIsFormattedWithoutForce(t *testing.T) {
	blank := strings.Repeat("\x00", 3<<20)
	node(t, "", blank).Converges()
	for image, want := range map[string]string{"TYPE=xfs": "the type xfs", "PTTYPE=gpt": "a partition table", "x" + blank: "no known type", blank + "x": "no known type"} {
		node(t, "", image).Refuses(want)
		n := node(t, "force: True", image)
		n.Job.Mode, n.Job.Only = engine.RepairDrift, func(*sls.Chunk) bool { return true }
		n.Refuses("no repair of drift")
		node(t, "force: True", image).Converges()
	}
}

func TestFailures(t *testing.T) {
	node(t, "fs_type: idle", "\x00").Apply("failed x")
	node(t, "fs_type: ../x", "").Refuses("fs_type")
	node(t, "fat: 32", "").Refuses("fat")
	n := node(t, "", "\x00")
	n.Program("blkid", `echo cannot read >&2; exit 2`)
	n.Refuses("cannot read")
}
