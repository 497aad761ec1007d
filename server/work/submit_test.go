package work_test

import (
	"testing"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestRepeatedRequestsTakeEffectOnce(t *testing.T) {
	f := mastertest.New(t)
	f.Enrol("a")
	submit := &pb.SubmitJobRequest{Id: pki.NewID(), Spec: &pb.JobSpec{Work: &pb.JobSpec_Ping{Ping: &pb.Ping{}}}}
	remove := &pb.RemoveNodeRequest{Id: "a", Request: pki.NewID()}
	for range 2 {
		must.Get(f.Operator.SubmitJob(f.Ctx, submit))
		must.Get(f.Operator.RemoveNode(f.Ctx, remove))
	}
	f.Enrol("a")
	must.Get(f.Operator.RemoveNode(f.Ctx, remove))
	if jobs := f.Store.Jobs(10); len(jobs) != 1 || f.Store.Node("a") == nil {
		t.Errorf("there are %d jobs, and the node is %v", len(jobs), f.Store.Node("a"))
	}
	submit.Spec.Target = "a"
	_, err := f.Operator.SubmitJob(f.Ctx, submit)
	must.FailWith(t, err, "another job has the ID")
}
