package server

import (
	"errors"
	"io"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/client"
	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func (f *fixture) fetch(api pb.MinionServiceClient, job, hash string) error {
	stream, err := api.FetchBlobs(f.ctx, &pb.FetchBlobsRequest{Job: job, Hashes: []string{hash}})
	for err == nil {
		_, err = stream.Recv()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func TestAMinionGetsOnlyWhatItWasAssigned(t *testing.T) {
	f := newFixture(t)
	a, b, admin := f.minion("a"), f.minion("b"), f.client()
	const state, pillarSource, otherState = "x: test.nop\n", "key: {{ grains.id }}\n", "y: test.nop\n"
	upload := func(text string) string {
		return must.Get(admin.Upload(f.ctx, &tree.Tree{
			States: treetest.FromFS(fstest.MapFS{"app.sls": {Data: []byte(text)}}, "states"),
			Pillar: treetest.FromFS(fstest.MapFS{"top.sls": {Data: []byte("base: {'*': [keys]}")}, "keys.sls": {Data: []byte(pillarSource)}}, "pillar"),
		}, client.Git{})).ID
	}
	upload(otherState)
	spec := client.Spec{Kind: client.Apply, Target: "a", Revision: upload(state), SLS: []string{"app"}, Wait: time.Minute}
	job, next := must.Get(admin.Submit(f.ctx, spec)).ID, must.Get(admin.Submit(f.ctx, spec)).ID
	result := &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeOK, States: []report.State{{ID: "x", Status: report.OK}}})}

	_, err := a.Report(f.ctx, result)
	must.FailWith(t, err, "not assigned")
	must.FailWith(t, f.fetch(a, job, blob.Sum([]byte(state))), "not running")
	if must.Get(b.Claim(f.ctx, &pb.ClaimRequest{Job: job})).Work != nil || must.Get(a.Claim(f.ctx, &pb.ClaimRequest{Job: next})).Work != nil {
		t.Error("a claim was granted to another node, or out of turn")
	}

	for range 2 { // as after a lost reply
		pillar := must.Get(wire.DecodeDict(must.Get(a.Claim(f.ctx, &pb.ClaimRequest{Job: job})).GetApply().GetPillar()))
		if pillar.Get("key") != "a" {
			t.Errorf("the pillar is %s", value.Repr(pillar))
		}
	}
	if err := f.fetch(a, job, blob.Sum([]byte(state))); err != nil {
		t.Error(err)
	}
	for _, hash := range []string{blob.Sum([]byte(pillarSource)), f.store.Revision(spec.Revision).Snapshot.Pillar, blob.Sum([]byte(otherState)), "../seal.key"} {
		must.FailWith(t, f.fetch(a, job, hash), "not a state file")
	}
	must.FailWith(t, f.fetch(b, job, blob.Sum([]byte(state))), "not running")
	_, err = b.Report(f.ctx, result)
	must.FailWith(t, err, "not assigned")

	must.Get(a.Report(f.ctx, result))
	must.Get(a.Report(f.ctx, &pb.ReportRequest{Job: job, Result: wire.Failure(report.NodeFailed, errors.New("second thoughts"))}))
	if got := f.store.Job(job).Status; got != "succeeded" || must.Get(a.Claim(f.ctx, &pb.ClaimRequest{Job: job})).Work != nil {
		t.Errorf("the job is %s after a second result, or could be claimed again", got)
	}

	must.Get(a.Claim(f.ctx, &pb.ClaimRequest{Job: next}))
	must.Get(a.Report(f.ctx, &pb.ReportRequest{Job: next, Result: &pb.Result{Status: "pending"}}))
	if got := f.store.Job(next).Status; got != "failed" {
		t.Errorf("a malformed result left the job %s", got)
	}
}

func TestOnlyChangedGrainsReachTheLog(t *testing.T) {
	f := newFixture(t)
	api := f.minion("a")
	attach := func(rack string) (entries uint64, err error) {
		before := f.store.Index()
		grains := must.Get(proto.Marshal(must.Get(wire.EncodeValue(value.NewDict("rack", rack)))))
		stream := must.Get(api.Attach(f.ctx))
		if err = stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{Grains: grains}}}); err == nil {
			_, err = stream.Recv()
		}
		return f.store.Index() - before, err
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

func TestRepeatedRequestsTakeEffectOnce(t *testing.T) {
	f := newFixture(t)
	f.enrol("a")
	submit := &pb.SubmitJobRequest{Id: pki.NewID(), Spec: &pb.JobSpec{Work: &pb.JobSpec_Ping{Ping: &pb.Ping{}}}}
	remove := &pb.RemoveNodeRequest{Id: "a", Request: pki.NewID()}
	for range 2 {
		must.Get(f.operator.SubmitJob(f.ctx, submit))
		must.Get(f.operator.RemoveNode(f.ctx, remove))
	}
	f.enrol("a")
	must.Get(f.operator.RemoveNode(f.ctx, remove))
	if jobs := f.store.Jobs(10); len(jobs) != 1 || f.store.Node("a") == nil {
		t.Errorf("there are %d jobs, and the node is %v", len(jobs), f.store.Node("a"))
	}
	submit.Spec.Target = "a"
	_, err := f.operator.SubmitJob(f.ctx, submit)
	must.FailWith(t, err, "another job has the ID")
}

func TestOnlyTheTicketThatStartedAJobGetsItsWork(t *testing.T) {
	f := newFixture(t)
	api := f.minion("a")
	job := must.Get(f.client().Submit(f.ctx, client.Spec{Kind: client.Exec, Argv: []string{"true"}, Wait: time.Minute})).ID
	granted := func(ticket uint64) bool {
		return must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job, Ticket: ticket})).Work != nil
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
	late := must.Get(api.Claim(f.ctx, &pb.ClaimRequest{Job: job, Ticket: winner, Grains: []byte("damaged")}))
	if err := f.dispatcher.EndUnstarted(f.ctx, job, "a", late.GetFailure()); err != nil || late.GetFailure().GetStatus() != "failed" {
		t.Fatalf("the repeat got %v: %v", late, err)
	}
	if got := f.store.Job(job).Status; got != "running" {
		t.Errorf("the job is %s", got)
	}
}

func TestTheNodesOfALargerJobReportProgressLessOften(t *testing.T) {
	f := newFixture(t)
	a, admin := f.minion("a"), f.client()
	for _, id := range []string{"b", "c", "d"} {
		f.enrol(id)
	}
	for target, nodes := range map[string]time.Duration{"a": 1, "*": 4} {
		job := must.Get(admin.Submit(f.ctx, client.Spec{Kind: client.Exec, Target: target, Argv: []string{"true"}, Wait: time.Minute})).ID
		if pause := must.Get(a.Claim(f.ctx, &pb.ClaimRequest{Job: job})).ProgressPause.AsDuration(); pause != nodes*time.Second/progressRate {
			t.Errorf("a job of %d nodes asks for a pause of %v", nodes, pause)
		}
		must.Get(a.Report(f.ctx, &pb.ReportRequest{Job: job, Result: wire.EncodeResult(report.Node{Status: report.NodeOK})}))
	}
}
