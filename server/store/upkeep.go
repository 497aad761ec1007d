package store

import (
	"google.golang.org/protobuf/proto"

	"kmaster/internal/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// recordUpkeep notes what the end of an apply means for a node's chores.
func (c *change) recordUpkeep(j *job, task *storepb.Task) {
	apply, node := j.record.Spec.GetApply(), c.nodes[task.Node]
	if apply == nil || apply.DryRun || node == nil {
		return
	}
	node = proto.CloneOf(node)
	c.nodes[node.Id] = node
	if j.record.Chore == storepb.Chore_CHORE_RENEWAL {
		node.LastRenewal = j.record.Started // even if it never answered, or it would keep the turn
	}
	if Status(task) == report.NodeUnreachable || Status(task) == report.NodeSkipped {
		return
	}
	if usesUpChore(j, task, node) {
		node.Tried = max(node.Tried, j.desired().GetSequence())
		if j.record.Chore == storepb.Chore_CHORE_FLEET_CHANGE {
			node.FleetVersion = max(node.FleetVersion, j.record.FleetVersion)
		}
	}
	recordNeeds(j, task, node)
}

// usesUpChore keeps a chore that fails from being repeated without end. One that a restart cut short gets a second
// job but no third, since it may be what restarts the node.
func usesUpChore(j *job, task *storepb.Task, node *storepb.Node) bool {
	if Status(task) != report.NodeInterrupted {
		node.InterruptedChore = ""
	} else if node.InterruptedChore == "" && j.record.Chore != storepb.Chore_CHORE_UNSPECIFIED {
		node.InterruptedChore = j.record.Id
	}
	return node.InterruptedChore != j.record.Id
}

// recordNeeds notes at which revision a node's chores now run, and what it has said that they are.
func recordNeeds(j *job, task *storepb.Task, node *storepb.Node) {
	succeeded := Status(task) == report.NodeOK || Status(task) == report.NodeChanged
	desired := j.desired()
	begun := desired != nil && desired.Sequence >= revisionOfChores(node).GetSequence() &&
		(succeeded || Status(task) == report.NodeInterrupted || task.Counts.GetChanged() > 0)
	if begun {
		node.Begun = desired
	}
	// A failed apply may have stopped short of the on_fleet_change states, so it settles no change that was owed.
	if begun && (succeeded || len(node.Upkeep.GetOnFleetChange()) == 0) {
		node.FleetVersion = max(node.FleetVersion, j.record.FleetVersion)
	}
	if begun && succeeded {
		node.Upkeep = task.Upkeep
		return
	}
	// Any other apply has seen only some of the node's certificates.
	upkeep := &pb.Upkeep{Renewal: node.Upkeep.GetRenewal(), OnFleetChange: node.Upkeep.GetOnFleetChange()}
	if due := task.Upkeep.GetRenewal(); due != nil && (upkeep.Renewal == nil || due.AsTime().Before(upkeep.Renewal.AsTime())) {
		upkeep.Renewal = due
	}
	if begun && task.Counts.GetTotal() > 0 {
		upkeep.OnFleetChange = task.Upkeep.GetOnFleetChange()
	}
	node.Upkeep = upkeep
}
