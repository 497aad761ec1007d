package server

import (
	"os"
	"testing"
	"testing/fstest"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/salt/tree"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestATreeThatTheMasterHoldsIsNotListedOrSentAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	admin, content := f.client(), []byte("x: test.nop\n")
	files := &tree.Tree{States: treetest.FromFS(fstest.MapFS{"app.sls": {Data: content}}, "states")}
	upload := func(wantLists float64) string {
		t.Helper()
		id := must.Get(admin.Upload(f.ctx, files, client.Git{})).ID
		if lists := f.metric(`calls_total{code="OK",method="OperatorService/MissingBlobs"}`); lists != wantLists {
			t.Errorf("the tree's files were listed %v times, want %v", lists, wantLists)
		}
		return id
	}
	if first := upload(1); first == "" || upload(1) != first {
		t.Error("the same tree should be the same revision")
	}
	stored := must.Get(f.blobs.OpenUnverified(blob.Sum(content)))
	stored.Close()
	if err := os.Remove(stored.Name()); err != nil {
		t.Fatal(err)
	}
	upload(2)
	if !f.blobs.Intact(blob.Sum(content)) {
		t.Error("a lost file was not sent again")
	}
}
