package fsm

import (
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// countsAsFailure reports whether a task counts against --max-failures. A node that falls silent in mid-job always does,
// since the job may be what silenced it.
func (j *job) countsAsFailure(task *storepb.Task) bool {
	switch Status(task) {
	case report.NodeFailed, report.NodeInterrupted, report.NodeRolledBack:
		return true
	case report.NodeUnreachable:
		return len(j.record.RolloutState.GetStages()) > 0 && !j.record.Spec.GetSkipOffline() && !task.OutsideBudget && !j.isAutomatic()
	default:
		return false
	}
}

// isOverBudget reports whether more nodes have failed than a rollout allows. Version 1 lets an automatic job go on.
func (d *data) isOverBudget(j *job) bool {
	return (d.version >= 2 || !j.isAutomatic()) && j.failures > int(j.rollout().GetMaxFailures())
}

// stop skips the nodes that have not started, except for those that go together with some that have.
func (c *change) stop(j *job) {
	first := j.ended[slices.IndexFunc(j.ended, func(node string) bool { return j.countsAsFailure(j.tasks[node]) })]
	reason := fmt.Sprintf("%s ended %s", first, j.tasks[first].Status)
	if j.failures > 1 {
		reason += fmt.Sprintf(" and %d more did not succeed", j.failures-1)
	}
	record := c.edit(j)
	record.RolloutState.Stopped = fmt.Sprintf("%s, and --max-failures is %d", reason, j.rollout().GetMaxFailures())
	if j.isAutomatic() {
		record.RolloutState.Stopped = reason + ", and the master's own jobs stop at the first failure"
	}
	together := currentStep(record.RolloutState).GetTogether() && record.Paused == nil
	record.Paused, record.RolloutState.Soaking = nil, nil
	for _, node := range sortedKeys(j.open) {
		if task := j.tasks[node]; Status(task) == report.NodePending && (!together || task.Batch != record.RolloutState.Batch) {
			c.skip(j, node, "the rollout stopped before this node: "+record.RolloutState.Stopped)
		}
	}
}
