package server

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestTheMasterHandsAPrivateKeyOnlyToItsNodes(t *testing.T) {
	f := newFixture(t)
	nodes, admin := map[string]pb.MinionServiceClient{"a": f.minion("a"), "b": f.minion("b")}, f.client()
	must.Get(admin.ApproveNode(f.ctx, "a"))
	must.Get(admin.ApproveNode(f.ctx, "b"))
	selfNamed := f.minion("a2")
	states := treetest.FromMap(map[string]string{
		"top.sls.yaml": "private_keys: {keys: '*', keys/a: 'a*', keys/empty: a, 'a/*': a, 'b/*': b}",
		"app.sls":      "", "keys/empty": "", "keys/a": "of a", "copy": "of a", "keys/all": "of all", "a/k": "of both", "b/k": "of both",
	})
	uploaded := must.Get(admin.Upload(f.ctx, &tree.Tree{States: states, TopYAML: new(must.Get(states.File("top.sls.yaml")))}, client.Git{}))
	job := must.Get(admin.Submit(f.ctx, client.Spec{Kind: client.Apply, Revision: uploaded.ID, SLS: []string{"app"}, Wait: time.Minute})).ID
	for id, api := range nodes {
		claimed := must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job}))
		for _, hash := range []string{claimed.GetApply().GetStates(), blob.Sum(nil), blob.Sum([]byte("of all")), blob.Sum([]byte("of both"))} {
			if err := f.fetch(api, job, hash); err != nil {
				t.Errorf("%s: %v", id, err)
			}
		}
	}
	if err := f.fetch(nodes["a"], job, blob.Sum([]byte("of a"))); err != nil {
		t.Error(err)
	}
	must.Get(selfNamed.Claim(f.ctx, &pb.ClaimRequest{Job: job}))
	must.FailWith(t, f.fetch(selfNamed, job, blob.Sum([]byte("of a"))), "vouched")
	for hash, want := range map[string]string{blob.Sum([]byte("of a")): "salt://keys/a is for", revision.StandIn("copy"): "salt://copy has the content of a private key"} {
		must.FailWith(t, f.fetch(nodes["b"], job, hash), want)
	}
}

func TestTheMasterMarksSettingsThatAClientDoesNotKnow(t *testing.T) {
	f := newFixture(t)
	states := treetest.FromMap(map[string]string{"top.sls.yaml": "private_keys: {k: a}", "k": "k"})
	uploaded := must.Get(f.client().Upload(f.ctx, &tree.Tree{States: states, TopYAML: new(must.Get(states.File("top.sls.yaml")))}, client.Git{}))
	unmarked := proto.CloneOf(f.store.Revision(uploaded.ID).Snapshot)
	unmarked.PrivateKeys = false
	if described := must.Get(f.catalog.Describe(unmarked)); !described.Snapshot.PrivateKeys || described.Id != uploaded.ID {
		t.Errorf("got %v", described)
	}
}
