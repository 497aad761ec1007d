package server

import (
	"strings"
	"testing"
	"time"

	"kmaster/internal/blob"
	"kmaster/internal/client"
	"kmaster/internal/revision"
	"kmaster/internal/tree"
	"kmaster/internal/tree/treetest"
	pb "kmaster/proto/kmaster/v1"
)

func TestTheMasterHandsAPrivateKeyOnlyToItsNodes(t *testing.T) {
	f := newFixture(t)
	nodes, admin := map[string]pb.MinionServiceClient{"a": f.minion("a"), "b": f.minion("b")}, f.client()
	states := treetest.FromMap(map[string]string{
		"top.sls.yaml": "private_keys: {keys: '*', keys/a: a, keys/empty: a, 'a/*': a, 'b/*': b}",
		"app.sls":      "", "keys/empty": "", "keys/a": "of a", "copy": "of a", "keys/all": "of all", "a/k": "of both", "b/k": "of both",
	})
	uploaded := must(admin.Upload(f.ctx, &tree.Tree{States: states, TopYAML: new(must(states.File("top.sls.yaml")))}, client.Git{}))
	job := must(admin.Submit(f.ctx, client.Spec{Kind: client.Apply, Revision: uploaded.ID, SLS: []string{"app"}, Wait: time.Minute})).ID
	for id, api := range nodes {
		claimed := must(api.Claim(f.ctx, &pb.ClaimRequest{Job: job}))
		for _, hash := range []string{claimed.GetApply().GetStates(), blob.Sum(nil), blob.Sum([]byte("of all")), blob.Sum([]byte("of both"))} {
			if err := f.fetch(api, job, hash); err != nil {
				t.Errorf("%s: %v", id, err)
			}
		}
	}
	if err := f.fetch(nodes["a"], job, blob.Sum([]byte("of a"))); err != nil {
		t.Error(err)
	}
	for hash, want := range map[string]string{blob.Sum([]byte("of a")): "salt://keys/a is for", revision.StandIn("copy"): "salt://copy has the content of a private key"} {
		if err := f.fetch(nodes["b"], job, hash); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
