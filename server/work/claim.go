package work

import (
	"context"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// Assign returns what a node that claims a job is to do.
func (j *Jobs) Assign(ctx context.Context, job *storepb.Job, id string) (*pb.ClaimResponse, error) {
	if err := j.FetchRevision(ctx, job); err != nil {
		return nil, err
	}
	node := j.Store.Node(id)
	if node == nil {
		return nil, fsm.NoNode(id)
	}
	if err := j.Assigner.CheckStillSelected(ctx, job, node); err != nil {
		return nil, err
	}
	return KindOf(job.Spec).assign(ctx, j, job, node)
}

// Accept returns a node's well-formed result as it is to be stored.
func (j *Jobs) Accept(ctx context.Context, job *storepb.Job, node string, result *pb.Result) *pb.Result {
	return KindOf(job.Spec).accept(ctx, j, job, node, result)
}

// IsStarted reports whether the node claimed the task and has not yet reported on it.
func IsStarted(task *storepb.Task) bool {
	return fsm.Status(task) == report.NodeRunning && !fsm.IsUndo(task) || task.GetPresumed()
}
