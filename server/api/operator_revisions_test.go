package api_test

import (
	"os"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/salt/tree"
	"kmaster/test/mastertest"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestATreeThatTheMasterHoldsIsNotListedOrSentAgain(t *testing.T) {
	t.Parallel()
	f := mastertest.New(t)
	admin, content := f.Client(), []byte("x: test.nop\n")
	files := &tree.Tree{States: treetest.FromFS(fstest.MapFS{"app.sls": {Data: content}}, "states")}
	upload := func(wantLists float64) string {
		t.Helper()
		id := must.Get(admin.Upload(f.Ctx, files, client.Git{})).ID
		if lists := f.Metric(`calls_total{code="OK",method="OperatorService/MissingBlobs"}`); lists != wantLists {
			t.Errorf("the tree's files were listed %v times, want %v", lists, wantLists)
		}
		return id
	}
	if first := upload(1); first == "" || upload(1) != first {
		t.Error("the same tree should be the same revision")
	}
	stored := must.Get(f.Blobs.OpenUnverified(blob.Sum(content)))
	stored.Close()
	if err := os.Remove(stored.Name()); err != nil {
		t.Fatal(err)
	}
	upload(2)
	if !f.Blobs.Intact(blob.Sum(content)) {
		t.Error("a lost file was not sent again")
	}
}

func TestTheMasterMarksSettingsThatAClientDoesNotKnow(t *testing.T) {
	f := mastertest.New(t)
	states := treetest.FromMap(map[string]string{"top.sls.yaml": "private_keys: {k: a}", "k": "k"})
	uploaded := must.Get(f.Client().Upload(f.Ctx, &tree.Tree{States: states, TopYAML: new(must.Get(states.File("top.sls.yaml")))}, client.Git{}))
	unmarked := proto.CloneOf(f.Store.Revision(uploaded.ID).Snapshot)
	unmarked.PrivateKeys = false
	if described := must.Get(f.Assigner.Describe(unmarked)); !described.Snapshot.PrivateKeys || described.Id != uploaded.ID {
		t.Errorf("got %v", described)
	}
}
