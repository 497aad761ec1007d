package fsm

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// recordAutomaticNeeds notes what the end of an apply means for a node's automatic jobs.
func (c *change) recordAutomaticNeeds(j *job, task *storepb.Task) {
	if c.nodes[task.Node] == nil {
		return
	}
	node := c.editNode(task.Node)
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
	if countsAsAttempt(j, task, node) {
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
		c.recordBegun(j, task, node)
	}
	if c.version >= 2 {
		recordHotfix(j, task, node)
		c.recordFailedJob(j, task, node)
		c.recordRotationTask(j, task, node, repeated)
		if node.VouchedDuring == j.record.Id {
			node.VouchedDuring = ""
			c.offerCatchUp(node)
		}
	}
}

func renewedBy(task *storepb.Task, old *pb.Upkeep) *pb.Upkeep {
	needs := copyNeeds(old)
	needs.Renewal, needs.Keys = task.Upkeep.GetRenewal(), cmp.Or(task.Upkeep.GetKeys(), needs.Keys)
	return needs
}

func copyNeeds(needs *pb.Upkeep) *pb.Upkeep { return cmp.Or(proto.CloneOf(needs), &pb.Upkeep{}) }

// countsAsAttempt keeps an automatic job that fails from being repeated without end. One that a restart cut short gets a
// second try but no third, since it may be what restarts the node.
func countsAsAttempt(j *job, task *storepb.Task, node *storepb.Node) bool {
	if Status(task) != report.NodeInterrupted {
		node.InterruptedAutomaticJob = ""
	} else if node.InterruptedAutomaticJob == "" && j.isAutomatic() {
		node.InterruptedAutomaticJob = j.record.Id
	}
	return node.InterruptedAutomaticJob != j.record.Id
}

// recordBegun notes from which revision a node's automatic jobs run, and which of them it has said that it needs.
func (d *data) recordBegun(j *job, task *storepb.Task, node *storepb.Node) {
	succeeded, touched := succeeded(task), mayHaveChanged(task)
	if d.version < 2 {
		touched = countedAsBegunInVersion1(task)
	}
	desired := j.desiredOf(node.Id)
	begun := desired != nil && desired.Sequence >= effectiveDesired(node).GetSequence() && (succeeded || touched)
	if begun {
		node.Begun = desired
		node.Hotfixes = slices.DeleteFunc(node.Hotfixes, func(h *storepb.Hotfix) bool { return h.Desired.Sequence < desired.Sequence })
	}
	// A failed apply may have stopped short of the on_fleet_change states, so a fleet change that was due stays due.
	if begun && (succeeded || len(node.Upkeep.GetOnFleetChange()) == 0) {
		node.FleetVersion = max(node.FleetVersion, j.record.FleetVersion)
	}
	if begun && succeeded {
		node.Upkeep = task.Upkeep
		return
	}
	// Any other apply has seen only some of the node's certificates.
	needs := copyNeeds(node.Upkeep)
	if due := task.Upkeep.GetRenewal(); due != nil && (needs.Renewal == nil || due.AsTime().Before(needs.Renewal.AsTime())) {
		needs.Renewal = due
	}
	if begun {
		needs.Keys = task.Upkeep.GetKeys()
	}
	if begun && task.Counts.GetTotal() > 0 {
		needs.OnFleetChange = task.Upkeep.GetOnFleetChange()
	}
	node.Upkeep = needs
}

// countedAsBegunInVersion1 is narrower than mayHaveChanged: it passes over a state that failed part of the way.
func countedAsBegunInVersion1(task *storepb.Task) bool {
	return Status(task) == report.NodeInterrupted || task.Counts.GetChanged() > 0
}
