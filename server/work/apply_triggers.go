package work

import (
	"context"

	storepb "kmaster/proto/kmaster/store/v1"
)

// checkTriggers covers each apply of a whole top file, since one to a few nodes can move the fleet default too.
func (j *Jobs) checkTriggers(ctx context.Context, job *storepb.Job) error {
	apply := job.Spec.GetApply()
	if len(apply.GetSls()) > 0 || !j.Store.Revision(apply.GetRevision()).GetSnapshot().GetTriggers() {
		return nil
	}
	return j.Assigner.CheckTriggers(ctx, apply.Revision)
}
