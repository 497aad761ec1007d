package backup

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

const stateFile = "motd: {test.nop: []}"

func newStore(t *testing.T) *blob.Store {
	return must.Get(blob.Open(t.TempDir(), blob.Durability(false)))
}

// newSource is a lone master with one revision, and a blob that nothing uses. It lacks the blob of one text.
func newSource(t *testing.T, lacking string) Source {
	fetch := func(context.Context, []string) error { return errors.New("there is no other master") }
	s := Source{State: fsm.New(), SealKey: sealKey, Blobs: Files{newStore(t), fetch}, Packs: Files{newStore(t), fetch}}
	packed := must.Get(revision.Pack(&tree.Tree{States: treetest.FromMap(map[string]string{"motd.sls": stateFile}), Pillar: treetest.FromMap(nil)}))
	for _, file := range packed.Blobs {
		if data := must.Get(file.Read()); string(data) != lacking {
			must.Get(s.Blobs.Put(data))
		}
	}
	must.Get(s.Blobs.Put([]byte("unused")))
	must.Succeed(t, s.State.Apply(&storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: &pb.Revision{Id: "r1", Snapshot: packed.Snapshot}}}))
	return s
}

func archive(t *testing.T, s Source) []byte {
	var out bytes.Buffer
	must.Get(s.Write(t.Context(), &out))
	return out.Bytes()
}

func TestAnArchiveHasTheStateAndTheFilesThatItUses(t *testing.T) {
	blobs := newStore(t)
	got := must.Get(Read(bytes.NewReader(archive(t, newSource(t, "nothing"))), blobs, newStore(t)))
	must.Equal(t, "the seal key", string(got.SealKey), "seal")
	must.Equal(t, "the revision", got.State.Revision("r1").GetId(), "r1")
	must.Equal(t, "has the state file", blobs.Intact(blob.Sum([]byte(stateFile))), true)
	must.Equal(t, "has the unused blob", blobs.Intact(blob.Sum([]byte("unused"))), false)
}

func TestAMissingFileFailsABackupUnlessThatIsAllowed(t *testing.T) {
	s := newSource(t, stateFile)
	_, err := s.Write(t.Context(), &bytes.Buffer{})
	must.FailWith(t, err, "--allow-missing")
	s.AllowMissing = true
	must.Equal(t, "missing files", must.Get(Read(bytes.NewReader(archive(t, s)), newStore(t), newStore(t))).Summary.Missing, 1)
}

func TestAnArchiveThatIsCutDamagedOrNewerIsRefused(t *testing.T) {
	whole := archive(t, newSource(t, "nothing"))
	for name, data := range map[string][]byte{
		"empty":   nil,
		"cut":     whole[:bytes.LastIndex(whole, []byte(summaryEntry))],
		"damaged": bytes.Replace(whole, []byte("test.nop"), []byte("test.pon"), 1),
		"newer":   bytes.Replace(whole, []byte("kmaster-backup 1"), []byte("kmaster-backup 2"), 1),
	} {
		if _, err := Read(bytes.NewReader(data), newStore(t), newStore(t)); err == nil {
			t.Errorf("an archive that is %s was read", name)
		}
	}
}

func sealKey(while func()) []byte {
	while()
	return []byte("seal")
}
