package api_test

import (
	"errors"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/api"
	"kmaster/test/mastertest"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestAMinionGetsOnlyWhatItWasAssigned(t *testing.T) {
	f := mastertest.New(t)
	a, b, admin := f.Minion("a"), f.Minion("b"), f.Client()
	const state, pillarSource, otherState = "x: test.nop\n", "key: {{ grains.id }}\n", "y: test.nop\n"
	upload := func(text string) string {
		return must.Get(admin.Upload(f.Ctx, &tree.Tree{
			States: treetest.FromFS(fstest.MapFS{"app.sls": {Data: []byte(text)}}, "states"),
			Pillar: treetest.FromFS(fstest.MapFS{"top.sls": {Data: []byte("base: {'*': [keys]}")}, "keys.sls": {Data: []byte(pillarSource)}}, "pillar"),
		}, client.Git{})).ID
	}
	upload(otherState)
	spec := client.Spec{Kind: client.Apply, Target: "a", Revision: upload(state), SLS: []string{"app"}, Wait: time.Minute}
	job, next := must.Get(admin.Submit(f.Ctx, spec)).ID, must.Get(admin.Submit(f.Ctx, spec)).ID
	result := &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeOK, States: []report.State{{ID: "x", Status: report.OK}}})}

	_, err := a.Report(f.Ctx, result)
	must.FailWith(t, err, "not assigned")
	must.FailWith(t, f.FetchBlob(a, job, blob.Sum([]byte(state))), "not running")
	if must.Get(b.Claim(f.Ctx, &pb.ClaimRequest{Job: job})).Work != nil || must.Get(a.Claim(f.Ctx, &pb.ClaimRequest{Job: next})).Work != nil {
		t.Error("a claim was granted to another node, or out of turn")
	}

	for range 2 { // as after a lost reply
		pillar := must.Get(wire.DecodeDict(must.Get(a.Claim(f.Ctx, &pb.ClaimRequest{Job: job})).GetApply().GetPillar()))
		if pillar.Get("key") != "a" {
			t.Errorf("the pillar is %s", value.Repr(pillar))
		}
	}
	if err := f.FetchBlob(a, job, blob.Sum([]byte(state))); err != nil {
		t.Error(err)
	}
	for _, hash := range []string{blob.Sum([]byte(pillarSource)), f.Store.Revision(spec.Revision).Snapshot.Pillar, blob.Sum([]byte(otherState)), "../seal.key"} {
		must.FailWith(t, f.FetchBlob(a, job, hash), "not a state file")
	}
	must.FailWith(t, f.FetchBlob(b, job, blob.Sum([]byte(state))), "not running")
	_, err = b.Report(f.Ctx, result)
	must.Equal(t, "the code", wire.CodeOf(err), wire.ResultUnwanted)
	must.FailWith(t, err, "not assigned")

	must.Get(a.Report(f.Ctx, result))
	must.Get(a.Report(f.Ctx, &pb.ReportRequest{Job: job, Result: wire.Failure(report.NodeFailed, errors.New("second thoughts"))}))
	if got := f.Store.Job(job).Status; got != "succeeded" || must.Get(a.Claim(f.Ctx, &pb.ClaimRequest{Job: job})).Work != nil {
		t.Errorf("the job is %s after a second result, or could be claimed again", got)
	}

	must.Get(a.Claim(f.Ctx, &pb.ClaimRequest{Job: next}))
	must.Get(a.Report(f.Ctx, &pb.ReportRequest{Job: next, Result: &pb.Result{Status: "pending"}}))
	if got := f.Store.Job(next).Status; got != "failed" {
		t.Errorf("a malformed result left the job %s", got)
	}
}

func TestOnlyChangedGrainsReachTheLog(t *testing.T) {
	f := mastertest.New(t)
	api := f.Minion("a")
	attach := func(rack string) (entries uint64, err error) {
		before := f.Store.Index()
		grains := must.Get(proto.Marshal(must.Get(wire.EncodeValue(value.NewDict("rack", rack)))))
		stream := must.Get(api.Attach(f.Ctx))
		if err = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{Grains: grains}}}); err == nil {
			_, err = stream.Recv()
		}
		return f.Store.Index() - before, err
	}
	for i, step := range []struct {
		rack    string
		entries uint64
	}{{"r1", 1}, {"r1", 0}, {"r2", 1}} {
		if got := must.Get(attach(step.rack)); got != step.entries {
			t.Errorf("attach %d wrote %d entries, want %d", i, got, step.entries)
		}
	}
	entries, err := attach("r3\nroles: [master]")
	must.FailWith(t, err, "line break")
	if entries != 0 {
		t.Error("refused grains reached the log")
	}
}

func TestOnlyTheTicketThatStartedAJobGetsItsWork(t *testing.T) {
	f := mastertest.New(t)
	api := f.Minion("a")
	job := must.Get(f.Client().Submit(f.Ctx, client.Spec{Kind: client.Exec, Argv: []string{"true"}, Wait: time.Minute})).ID
	granted := func(ticket uint64) bool {
		return must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job, Ticket: ticket})).Work != nil
	}
	winners := make(chan uint64, 4)
	var claiming sync.WaitGroup
	for ticket := range uint64(cap(winners)) {
		claiming.Go(func() {
			if granted(ticket + 1) {
				winners <- ticket + 1
			}
		})
	}
	claiming.Wait()
	if len(winners) != 1 {
		t.Fatalf("%d claims were granted", len(winners))
	}
	winner := <-winners
	if !granted(winner) || granted(99) {
		t.Error("a repeat was refused, or a later process was given the work")
	}

	// A repeat that was held up on its way, and fails, must not end the job that the node is running.
	late := must.Get(api.Claim(f.Ctx, &pb.ClaimRequest{Job: job, Ticket: winner, Grains: []byte("damaged")}))
	if err := f.Dispatcher.EndUnstarted(f.Ctx, job, "a", late.GetFailure()); err != nil || late.GetFailure().GetStatus() != "failed" {
		t.Fatalf("the repeat got %v: %v", late, err)
	}
	if got := f.Store.Job(job).Status; got != "running" {
		t.Errorf("the job is %s", got)
	}
}

func TestTheNodesOfALargerJobReportProgressLessOften(t *testing.T) {
	f := mastertest.New(t)
	a, admin := f.Minion("a"), f.Client()
	for _, id := range []string{"b", "c", "d"} {
		f.Enrol(id)
	}
	for target, nodes := range map[string]time.Duration{"a": 1, "*": 4} {
		job := must.Get(admin.Submit(f.Ctx, client.Spec{Kind: client.Exec, Target: target, Argv: []string{"true"}, Wait: time.Minute})).ID
		if pause := must.Get(a.Claim(f.Ctx, &pb.ClaimRequest{Job: job})).ProgressPause.AsDuration(); pause != nodes*time.Second/api.ProgressRate {
			t.Errorf("a job of %d nodes asks for a pause of %v", nodes, pause)
		}
		must.Get(a.Report(f.Ctx, &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeOK})}))
	}
}
