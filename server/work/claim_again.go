package work

import (
	"context"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// AssignAgain is Assign for a node that is back from a reboot in mid-job. The target need not select it any more, as
// the reboot may have changed the very grain that it names.
func (j *Jobs) AssignAgain(ctx context.Context, job *storepb.Job, id string) (*pb.ClaimResponse, error) {
	if err := j.FetchRevision(ctx, job); err != nil {
		return nil, err
	}
	node := j.Store.Node(id)
	if node == nil {
		return nil, fsm.NoNode(id)
	}
	return KindOf(job.Spec).assign(ctx, j, job, node)
}
