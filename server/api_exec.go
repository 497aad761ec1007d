package server

import (
	"context"
	"strings"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// The master masks secrets in an exec's arguments and result before it stores them. So a node is sent none for the
// purpose, and the result of any release of the minion is masked.

// sealExec keeps the secrets of a job's nodes out of its stored arguments, if it is an exec.
func (a *operatorAPI) sealExec(ctx context.Context, job *storepb.Job, ids []string) error {
	exec := job.Spec.GetExec()
	if exec == nil {
		return nil
	}
	nodes := make([]*storepb.Node, len(ids))
	for i, id := range ids {
		nodes[i] = a.store.Node(id)
	}
	stored, err := a.catalog.SealExec(exec, a.catalog.SecretMask(ctx, nodes...))
	job.Spec.Work = &pb.JobSpec_Exec{Exec: stored}
	return err
}

func (a *minionAPI) prepareExec(_ context.Context, job *storepb.Job, _ *storepb.Node) (*pb.ClaimResponse, error) {
	exec, err := a.catalog.OpenExec(job.Spec.GetExec())
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Exec{Exec: exec}}, err
}

// maskExec masks the secrets of a node's pillar in its result, if the job is an exec.
func (a *minionAPI) maskExec(ctx context.Context, job *storepb.Job, id string, result *pb.Result) *pb.Result {
	exec := job.Spec.GetExec()
	if exec == nil {
		return result
	}
	mask := a.catalog.SecretMask(context.WithoutCancel(ctx), a.store.Node(id)) // the result may be stored although its caller has gone
	unpacking <- struct{}{}
	defer func() { <-unpacking }()
	rewrite(result, func(node report.Node) report.Node {
		node.MapTexts(mask.Text)
		for i := range node.States { // the arguments may hold a secret of another of the job's nodes
			node.States[i].ID, node.States[i].Name = report.ExecID, strings.Join(exec.Argv, " ")
		}
		return node
	})
	return result
}
