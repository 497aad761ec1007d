package etcd_test

import (
	"crypto/sha256"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func wholeSnapshot() string { return withChecksum(strings.Repeat("etcd", 1024)) }

func withChecksum(database string) string {
	database += strings.Repeat(" ", 512-len(database)%512)
	sum := sha256.Sum256([]byte(database))
	return database + string(sum[:])
}

// saving returns a member whose etcdctl saves the given text.
func saving(t *testing.T, text string) *machine {
	a := running(t, "a").machines["a"]
	source := filepath.Join(t.TempDir(), "source")
	must.Succeed(t, os.WriteFile(source, []byte(text), 0o600))
	a.Program("etcdctl", `for last; do :; done; cp `+source+` "$last"`)
	a.Program("etcdutl", `echo '{"revision": 7}'`)
	return a
}

func (m *machine) snapshots() (names []string) {
	for _, entry := range must.Get(os.ReadDir(m.Dir + "/backups")) {
		names = append(names, entry.Name())
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == ".lock" })
}

func TestASnapshotPrunesOnlyItsOwnKindAndNeverItself(t *testing.T) {
	a := saving(t, wholeSnapshot())
	others := []string{"a-manual-20200101T000000Z.db", "a-timer-mine.db", "b-timer-20200101T000000Z.db"}
	for _, name := range append([]string{"a-timer-20200101T000000Z.db", "a-timer-29990101T000000Z.db", ".unfinished/snapshot"}, others...) {
		a.Seed(map[string]string{"backups/" + name: "0600 old"})
	}
	a.previews("x: {etcd.snapshot: [name: $DIR/backups, label: timer, keep: 1, max_age: 3600, $CLIENT]}", "is more than 1h0m0s old")
	taken, _ := a.Apply("changed x").States[0].Changes["snapshot"].(string)
	must.Equal(t, "the snapshot", string(must.Get(os.ReadFile(taken))), wholeSnapshot())
	must.EqualItems(t, "the files", a.snapshots(), slices.Sorted(slices.Values(append(others, filepath.Base(taken)))))
	a.Apply("ok x")
}

func TestABadSnapshotGetsNoNameAndPrunesNothing(t *testing.T) {
	for want, c := range map[string]struct{ text, check string }{
		"does not end in a checksum": {wholeSnapshot()[:4096], ""},
		"checksum does not match":    {"x" + wholeSnapshot()[1:], ""},
		"integrity check failed":     {wholeSnapshot(), "echo integrity check failed >&2; exit 1"},
	} {
		a := saving(t, c.text)
		a.Program("etcdutl", c.check)
		last := "a-manual-" + time.Now().Add(-time.Hour).UTC().Format("20060102T150405Z") + ".db"
		a.Seed(map[string]string{"backups/" + last: "0600 good"})
		must.FailWith(t, a.run("x: {etcd.snapshot: [name: $DIR/backups, keep: 1, $CLIENT]}"), want)
		must.EqualItems(t, "the files", a.snapshots(), []string{last})
	}
}

func TestASnapshotWhoseSecretsNoKeyOpensIsRefused(t *testing.T) {
	node := statetest.New(t, "x: {etcd.restore_prepared: [name: $DIR/db, member: a, peer_url: 'https://a:1', data_dir: $DIR, encryption_config: $DIR/keys]}")
	// Across the end of the first read.
	node.Seed(map[string]string{"db": "0600 " + withChecksum(strings.Repeat("x", 1<<20-10)+"k8s:enc:secretbox:v1:key-1-abc:")})
	node.DryRun("changed x")
	node.Seed(map[string]string{"keys": "0600 - name: key-1-def"})
	node.Refuses("encrypted with key-1-abc, which $DIR/keys lacks")
	node.Seed(map[string]string{"keys": "0600 - name: key-2-def\n- name: key-1-abc"})
	node.DryRun("changed x")
}

func TestBadArgumentsAreRefused(t *testing.T) {
	const restore = "etcd.restore_prepared: [member: a, peer_url: 'https://a:1', data_dir: $DIR, name: "
	for sls, want := range map[string]string{
		"etcd.snapshot: [name: $DIR, keep: 0]":                   "keep: want at least 1",
		"etcd.snapshot: [name: $DIR, label: ../x]":               "label: want up to 63",
		"etcd.snapshot: [name: backups]":                         "absolute",
		"etcd.members_pruned: [members: {x: 'https://:2380'}]":   "want https://ADDRESS:PORT",
		"etcd.members_pruned: [members: {other: 'https://a:1'}]": "this node, x, must be among them",
		restore + "$DIR/none]":                                   "a has no file $DIR/none",
		restore + "$DIR]":                                        "not a whole etcd snapshot",
	} {
		statetest.New(t, "x: {"+sls+"}").Refuses(want)
	}
}
