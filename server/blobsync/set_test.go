package blobsync_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server"
	"kmaster/server/blobsync"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

// storeTree puts a tree's blobs on one master, and returns the hash of its one file.
func storeTree(t *testing.T, m *mastertest.Master, content string) (*pb.Snapshot, string) {
	t.Helper()
	file := tree.File{Path: "a.sls", Size: int64(len(content)), Mode: 0o644, Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(content)), nil
	}}
	packed := must.Get(revision.Pack(&tree.Tree{States: tree.FromList([]tree.File{file}), Pillar: tree.FromList(nil)}))
	for _, file := range packed.Blobs {
		must.Get(m.Blobs.Put(must.Get(io.ReadAll(must.Get(file.Open())))))
	}
	return packed.Snapshot, blob.Sum([]byte(content))
}

func commitTree(t *testing.T, m *mastertest.Master, content string) string {
	t.Helper()
	snapshot, hash := storeTree(t, m, content)
	m.Commit(t, &storepb.Command{Change: &storepb.Command_CreateRevision{CreateRevision: must.Get(m.Assigner.Describe(snapshot))}})
	return hash
}

func TestBlobsReachAQuorumAndAreMended(t *testing.T) {
	t.Parallel()
	first := mastertest.Start(t, server.Config{})
	old := commitTree(t, first, strings.Repeat("from before the others joined\n", 20_000))
	members := mastertest.Grow(t, mastertest.Grow(t, first)...)
	for _, m := range members {
		if !m.Blobs.Intact(old) {
			t.Fatal("a master votes without the blobs")
		}
	}
	later := commitTree(t, members[1], "fetched in the background")
	mastertest.Soon(t, func() error {
		return mastertest.Unless(first.Blobs.Intact(later) && members[2].Blobs.Intact(later), "a master lacks a blob")
	})

	if err := os.WriteFile(filepath.Join(first.Dir, "blobs", later), []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := string(must.Get(io.ReadAll(must.Get(first.Copies.Revisions.Open(later))))); got != "fetched in the background" {
		t.Errorf("a damaged blob reads as %q", got)
	}
	if err := first.Copies.Revisions.Fetch(t.Context(), []string{blob.Sum(nil)}); !errors.Is(err, blobsync.ErrLost) {
		t.Errorf("a blob that nobody has gave %v", err)
	}

	// The caller has uploaded to one master, and creates the revision on another.
	snapshot, moved := storeTree(t, members[1], "uploaded elsewhere")
	create := func() error {
		_, err := first.Operator.CreateRevision(t.Context(), &pb.CreateRevisionRequest{Snapshot: snapshot})
		return err
	}
	mastertest.Soon(t, create)
	if !first.Blobs.Intact(moved) {
		t.Error("the master that acknowledged the revision lacks its blob")
	}
	if err := errors.Join(members[1].Close(), os.Remove(filepath.Join(first.Dir, "blobs", old))); err != nil {
		t.Fatal(err)
	}
	mastertest.Soon(t, func() error { return mastertest.Unless(members[2].Blobs.Intact(moved), "a master lacks a blob") })
	if err := os.Remove(filepath.Join(members[2].Dir, "blobs", moved)); err != nil {
		t.Fatal(err)
	}
	mastertest.Soon(t, create)
	if !members[2].Blobs.Intact(moved) {
		t.Error("a repeat was acknowledged with its blob on one master")
	}

	if err := os.Remove(filepath.Join(members[2].Dir, "blobs", old)); err != nil {
		t.Fatal(err)
	}
	remove := func(force bool) error {
		request := &pb.RemoveMasterRequest{Master: members[1].Store.ID, Force: force}
		_, err := pb.NewMastersServiceClient(first.Dial(first.Admin())).RemoveMaster(t.Context(), request)
		return err
	}
	must.FailWith(t, remove(false), "may hold the only copy")
	mastertest.Soon(t, func() error { return remove(true) })
}
