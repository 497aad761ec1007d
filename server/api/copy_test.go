package api_test

import (
	"os"
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/transfer"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestACopyIsBetweenItsUserAndItsNode(t *testing.T) {
	t.Parallel()
	m := mastertest.New(t)
	asked, other, admin := m.Dial(m.Enrol("asked")), m.Dial(m.Enrol("other")), m.Client()
	spec := client.Spec{Kind: client.Copy, Target: "*", Wait: time.Minute, Copy: &pb.Copy{Path: "/file"}}
	_, err := admin.Submit(m.Ctx, spec)
	must.FailWith(t, err, "fetched from one node")
	spec.Target = "asked"
	job := must.Get(admin.Submit(m.Ctx, spec))

	for _, node := range []*wire.Conn{asked, other} { // the first has yet to claim it
		_, err = transfer.Pair(must.Get(pb.NewCopyServiceClient(node).Transfer(m.Ctx)), job.ID, "asked")
		must.FailWith(t, err, "not running such a copy")
	}
	_, err = transfer.Pair(must.Get(pb.NewCopyServiceClient(m.Dial(m.AddUser("eve", "admin", ""))).Serve(m.Ctx)), job.ID, "")
	must.FailWith(t, err, "eve has started no copy")

	minion := pb.NewMinionServiceClient(asked)
	must.Get(minion.Claim(m.Ctx, &pb.ClaimRequest{Job: job.ID, Ticket: 1}))
	must.Get(minion.Report(m.Ctx, &pb.ReportRequest{Job: job.ID, Result: wire.EncodeResult(report.Node{Status: report.NodeOK})}))
	into := must.Get(durable.Create(must.Get(os.OpenRoot(t.TempDir())), "file", false))
	defer into.Close()
	var got report.Node
	must.Get(admin.FollowCopy(m.Ctx, job, client.FetchTransfers(into, "file", 1, time.Minute), client.Observer{
		Node: func(_ string, node report.Node) error { got = node; return nil },
	}))
	must.Equal(t, "a node that only says that it has sent the file", got.Status, report.NodeFailed)
}
