package fsm

import (
	"slices"

	storepb "kmaster/proto/kmaster/store/v1"
)

// migrateToVersion2 finds, in the jobs that are still kept, what version 1 did not note on a node: its history, its
// hotfixes, and an upgrade that failed half way.
func (c *change) migrateToVersion2() {
	reached := map[string]*storepb.Desired{}
	for _, id := range sortedKeys(c.nodes) {
		c.editNode(id)
	}
	for _, j := range c.jobList {
		if j.kind != applyKind || j.isUndoing() {
			continue
		}
		for _, id := range j.ended {
			if node := c.nodes[id]; node != nil && !j.record.Started.AsTime().Before(node.Enrolled.AsTime()) {
				c.migrateTask(j, j.tasks[id], node, reached)
			}
		}
	}
}

func (c *change) migrateTask(j *job, task *storepb.Task, node *storepb.Node, reached map[string]*storepb.Desired) {
	if node.Undoable.GetJob() == j.record.Id {
		node.Undoable.History, node.Undoable.Hotfixes = slices.Clone(node.History), slices.Clone(node.Hotfixes)
	}
	desired, last := j.desired(), reached[node.Id]
	switch {
	case task.Undo == storepb.UndoStep_UNDO_STEP_ANSWERED: // the node's record is as before the job
	case desired == nil:
		recordHotfix(j, task, node)
	case succeeded(task) && desired.Sequence > last.GetSequence():
		if last != nil && !SameDesired(last, desired) {
			// Version 1 stored a rollback as an apply, so a return to an earlier revision is taken for one.
			node.History = c.historyAfter(node.History, last, desired, slices.Contains(node.History, keyOf(desired)))
		}
		reached[node.Id] = desired
	case mayHaveChanged(task) && desired.Sequence > effectiveDesired(node).GetSequence():
		node.Begun, node.Hotfixes = desired, nil
	}
}
