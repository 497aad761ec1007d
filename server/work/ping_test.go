package work_test

import (
	"testing"
	"time"

	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestAPongEndsOnlyAPingAndStoresNoDetail(t *testing.T) {
	f := mastertest.New(t)
	stream, admin := must.Get(mastertest.Hello(f.Ctx, f.Minion("a"), nil)), f.Client()
	exec := must.Get(admin.Submit(f.Ctx, client.Spec{Kind: client.Exec, Argv: []string{"true"}, Wait: time.Minute})).ID
	ping := must.Get(admin.Submit(f.Ctx, client.Spec{Kind: client.Ping, Wait: time.Minute})).ID
	for _, job := range []string{"no such job", exec, ping, ping} {
		if err := stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Pong{Pong: job}}); err != nil {
			t.Fatal(err)
		}
	}
	var got report.Node
	must.Get(admin.Watch(f.Ctx, ping, client.Observer{Node: func(_ string, node report.Node) error { got = node; return nil }}))
	if got.Status != report.NodeOK || len(got.States) != 1 || got.States[0].Name != "a" || got.States[0].Comment != "pong" {
		t.Errorf("the ping's result is %+v", got)
	}
	if _, task := f.Store.Task(exec, "a"); fsm.Status(task) != report.NodePending || len(f.Store.Packs()) != 0 {
		t.Errorf("the exec is %s, and there are %d packs", task.Status, len(f.Store.Packs()))
	}
}
