package api_test

import (
	"testing"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestTheMasterHandsAPrivateKeyOnlyToItsNodes(t *testing.T) {
	f := mastertest.New(t)
	nodes, admin := map[string]pb.MinionServiceClient{"a": f.Minion("a"), "b": f.Minion("b")}, f.Client()
	must.Get(admin.ApproveNode(f.Ctx, "a"))
	must.Get(admin.ApproveNode(f.Ctx, "b"))
	selfNamed := f.Minion("a2")
	states := treetest.FromMap(map[string]string{
		"top.sls.yaml": "private_keys: {keys: '*', keys/a: 'a*', keys/empty: a, 'a/*': a, 'b/*': b}",
		"app.sls":      "", "keys/empty": "", "keys/a": "of a", "copy": "of a", "keys/all": "of all", "a/k": "of both", "b/k": "of both",
	})
	uploaded := must.Get(admin.Upload(f.Ctx, &tree.Tree{States: states, TopYAML: new(must.Get(states.File("top.sls.yaml")))}, client.Git{}))
	job := must.Get(admin.Submit(f.Ctx, client.Spec{Kind: client.Apply, Revision: uploaded.ID, SLS: []string{"app"}, Wait: time.Minute})).ID
	for id, api := range nodes {
		claimed := must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job}))
		for _, hash := range []string{claimed.GetApply().GetStates(), blob.Sum(nil), blob.Sum([]byte("of all")), blob.Sum([]byte("of both"))} {
			if err := f.FetchBlob(api, job, hash); err != nil {
				t.Errorf("%s: %v", id, err)
			}
		}
	}
	if err := f.FetchBlob(nodes["a"], job, blob.Sum([]byte("of a"))); err != nil {
		t.Error(err)
	}
	must.Get(selfNamed.Claim(f.Ctx, &pb.ClaimRequest{Job: job}))
	must.FailWith(t, f.FetchBlob(selfNamed, job, blob.Sum([]byte("of a"))), "vouched")
	for hash, want := range map[string]string{blob.Sum([]byte("of a")): "salt://keys/a is for", revision.WithheldHash("copy"): "salt://copy has the content of a private key"} {
		must.FailWith(t, f.FetchBlob(nodes["b"], job, hash), want)
	}
}
