package fsm

import (
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
)

// keptWorkflowBytes bounds the finished workflows of each rank.
const keptWorkflowBytes = 16 << 20

// workflowsToPrune keeps as many as jobs, for each rank apart, so that dry runs and triggers push out nothing else.
func (d *data) workflowsToPrune(keep *storepb.Prune, now time.Time) map[*workflow]bool {
	found, limit := map[*workflow]bool{}, amount{keep.Jobs, keptWorkflowBytes}
	var held [ranks]amount
	for _, w := range slices.Backward(d.workflowList) {
		if w.record.Finished == nil {
			continue
		}
		r, age := d.rankOfWorkflow(w), now.Sub(w.record.Finished.AsTime())
		held[r] = held[r].plus(amount{1, int64(proto.Size(&storepb.WorkflowRecord{Workflow: w.record, Steps: w.steps, Results: w.results}))})
		if (age > keep.Age.AsDuration() || held[r].exceeds(limit)) && age >= keep.Grace.AsDuration() {
			found[w] = true
		}
	}
	return found
}

func (d *data) rankOfWorkflow(w *workflow) rank {
	if w.isDryRun() {
		return rankDryRun
	}
	return rankChange.forUser(IsMastersOwn(w.record.User) || IsLimited(d.users[w.record.User].GetUser()))
}

func (c *change) pruneWorkflows(found map[*workflow]bool) {
	for _, w := range c.workflowList {
		if found[w] {
			delete(c.workflows, w.record.Id)
			c.rememberJob(w.record.Id)
		}
	}
	c.workflowList = slices.DeleteFunc(c.workflowList, func(w *workflow) bool { return found[w] })
}
