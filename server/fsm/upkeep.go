package fsm

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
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
	// The job repeats either a hotfix or the node's own revision, and each has its own times and versions.
	lastRenewal, fleetVersion := &node.LastRenewal, &node.FleetVersion
	repeated := hotfixOf(node, j)
	if repeated != nil {
		lastRenewal, fleetVersion = &repeated.LastRenewal, &repeated.FleetVersion
	}
	if j.record.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL {
		*lastRenewal = j.record.Started // even if it never answered, or it would keep the turn
	}
	if Status(task) == report.NodeUnreachable || Status(task) == report.NodeSkipped {
		return
	}
	if usesUpChore(j, task, node) {
		node.Tried = max(node.Tried, j.desired().GetSequence())
		if j.record.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_FLEET_CHANGE {
			*fleetVersion = max(*fleetVersion, j.record.FleetVersion)
		}
	}
	switch {
	case j.record.CertificatesOnly && succeeded(task) && repeated != nil:
		repeated.Upkeep = renewedBy(task, repeated.Upkeep)
	case j.record.CertificatesOnly && succeeded(task):
		node.Upkeep = renewedBy(task, node.Upkeep)
	case repeated == nil:
		c.recordNeeds(j, task, node)
	}
	if c.version >= 2 {
		recordHotfix(j, task, node)
		c.recordFailedJob(j, task, node)
		if node.VouchedDuring == j.record.Id {
			node.VouchedDuring = ""
			c.offerCatchUp(node)
		}
	}
}

func succeeded(task *storepb.Task) bool {
	return Status(task) == report.NodeOK || Status(task) == report.NodeChanged
}

func renewedBy(task *storepb.Task, old *pb.Upkeep) *pb.Upkeep {
	upkeep := copyUpkeep(old)
	upkeep.Renewal = task.Upkeep.GetRenewal()
	return upkeep
}

func copyUpkeep(upkeep *pb.Upkeep) *pb.Upkeep { return cmp.Or(proto.CloneOf(upkeep), &pb.Upkeep{}) }

// usesUpChore keeps a chore that fails from being repeated without end. One that a restart cut short gets a second
// job but no third, since it may be what restarts the node.
func usesUpChore(j *job, task *storepb.Task, node *storepb.Node) bool {
	if Status(task) != report.NodeInterrupted {
		node.InterruptedAutomaticJob = ""
	} else if node.InterruptedAutomaticJob == "" && j.record.Automatic != storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED {
		node.InterruptedAutomaticJob = j.record.Id
	}
	return node.InterruptedAutomaticJob != j.record.Id
}

// recordNeeds notes at which revision a node's chores now run, and what it has said that they are.
func (d *data) recordNeeds(j *job, task *storepb.Task, node *storepb.Node) {
	succeeded, touched := succeeded(task), mayHaveChanged(task)
	if d.version < 2 {
		touched = Status(task) == report.NodeInterrupted || task.Counts.GetChanged() > 0
	}
	desired := j.desiredOf(node.Id)
	begun := desired != nil && desired.Sequence >= revisionOfChores(node).GetSequence() && (succeeded || touched)
	if begun {
		node.Begun = desired
		node.Hotfixes = slices.DeleteFunc(node.Hotfixes, func(h *storepb.Hotfix) bool { return h.Desired.Sequence < desired.Sequence })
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
	upkeep := copyUpkeep(node.Upkeep)
	if due := task.Upkeep.GetRenewal(); due != nil && (upkeep.Renewal == nil || due.AsTime().Before(upkeep.Renewal.AsTime())) {
		upkeep.Renewal = due
	}
	if begun && task.Counts.GetTotal() > 0 {
		upkeep.OnFleetChange = task.Upkeep.GetOnFleetChange()
	}
	node.Upkeep = upkeep
}
