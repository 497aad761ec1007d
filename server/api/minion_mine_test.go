package api_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestTheMineServesOnlyARunningApplyAndWithinItsLimit(t *testing.T) {
	f := mastertest.New(t)
	a, b, admin := f.Minion("a"), f.Minion("b"), f.Client()
	setGrains := func(node string, grains ...value.Value) {
		change := &storepb.SetGrains{Node: node, Grains: must.Get(wire.EncodeGrains(value.NewDict(grains...)))}
		if err := f.Store.Commit(&storepb.Command{Change: &storepb.Command_SetGrains{SetGrains: change}}); err != nil {
			t.Fatal(err)
		}
	}
	setGrains("b", "nodename", "first", "roles", value.NewList("master"))
	for i := range 34 {
		f.Enrol(fmt.Sprint("big", i))
		setGrains(fmt.Sprint("big", i), "bulk", strings.Repeat("x", 250<<10))
	}
	revision := must.Get(admin.Upload(f.Ctx, &tree.Tree{
		States: treetest.FromFS(fstest.MapFS{"app.sls": {Data: []byte("x: test.nop")}}, "states"),
		Pillar: treetest.FromMap(map[string]string{
			"top.sls": "base: {'*': [mine]}", "mine.sls": "mine_functions: {test.ping: [], network.get_hostname: [], grains.items: []}",
		}),
	}, client.Git{})).ID
	job := must.Get(admin.Submit(f.Ctx, client.Spec{Kind: client.Apply, Target: "a", Revision: revision, SLS: []string{"app"}, Wait: time.Minute})).ID
	expect := func(api pb.MinionServiceClient, target, function, want string) {
		t.Helper()
		response, err := api.QueryMine(f.Ctx, must.Get(wire.EncodeMineQuery(job, mine.Query{Target: target, TargetType: "compound", Function: function})))
		if err != nil {
			must.FailWith(t, err, want)
		} else if got := value.Repr(must.Get(wire.DecodeMineAnswer(response.Answer))); got != want {
			t.Errorf("%.40s of %s: got %.200s, want %s", function, target, got, want)
		}
	}

	expect(a, "b", "test.ping", "not running that apply")
	must.Get(a.Claim(f.Ctx, &pb.ClaimRequest{Job: job}))
	expect(b, "b", "test.ping", "not running that apply")
	expect(a, "b", "network.get_hostname", "{'b': 'first'}")
	expect(a, "role:master", "test.ping", "{}") // a node cannot choose its role
	setGrains("b", "nodename", "second")
	expect(a, "b", "network.get_hostname", "{'b': 'first'}") // the answer is shared
	expect(a, "I@a:b", "test.ping", "by pillar is not allowed")
	expect(a, "big*", "grains.items", "past the mine limit of 8 MiB")
	expect(a, strings.Repeat("x", 20<<10), "test.ping", "past the mine query limit")
	must.Get(a.Report(f.Ctx, &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeOK})}))
	expect(a, "b", "network.get_hostname", "not running that apply")
}
