package fsm

import (
	"fmt"
	"slices"
	"time"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// An automatic job stops at its first failure. The nodes that it skipped are still due, so the failure holds
// them back until it is mended: otherwise the next job would take the same fault to the next node.

// recordFailedJob notes such a failure on its node, and forgets those that an apply has mended.
func (c *change) recordFailedJob(j *job, task *storepb.Task, node *storepb.Node) {
	mendsAll := succeeded(task) && j.desired() != nil
	node.FailedJobs = slices.DeleteFunc(node.FailedJobs, func(failed *storepb.FailedJob) bool {
		return mendsAll || succeeded(task) && failed.User == j.record.User
	})
	stops := len(j.record.RolloutState.GetStages()) > 0 || j.record.Automatic == rotationJob
	if j.record.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL { // others' certificates must not expire for a run that did nothing
		stops = mayHaveChanged(task)
	}
	if j.isAutomatic() && stops && (Status(task) == report.NodeFailed || Status(task) == report.NodeInterrupted) {
		node.FailedJobs = append(
			slices.DeleteFunc(node.FailedJobs, func(failed *storepb.FailedJob) bool { return failed.User == j.record.User }),
			&storepb.FailedJob{Job: j.record.Id, User: j.record.User, Revision: j.record.Spec.GetApply().Revision, Time: c.now})
	}
}

// failures is when one kind of automatic jobs last failed, for each revision that it has failed with.
type failures struct {
	automatic storepb.AutomaticJob
	latest    map[failureKey]time.Time
}

type failureKey struct{ revision, roles string }

// key limits a failed renewal to nodes of the same roles, since the others have other certificates and services.
func (f failures) key(node *storepb.Node, revision string) failureKey {
	if f.automatic == storepb.AutomaticJob_AUTOMATIC_JOB_RENEWAL {
		return failureKey{revision, rolesKey(node)}
	}
	return failureKey{revision: revision}
}

func (d *data) failuresOf(automatic storepb.AutomaticJob) failures {
	f, user := failures{automatic, map[failureKey]time.Time{}}, AutomaticJobUser(automatic)
	if automatic == rotationJob { // a failure stops the rotation itself, which a user resumes
		return f
	}
	for _, node := range d.nodes {
		for _, failed := range node.FailedJobs {
			if key, at := f.key(node, failed.Revision), failed.Time.AsTime(); failed.User == user && at.After(f.latest[key]) {
				f.latest[key] = at
			}
		}
	}
	return f
}

// holdBack reports whether a node must wait. One that has failed may try again, and so lift the hold. One that has
// joined since the failure and runs nothing yet has nothing to lose.
func (f failures) holdBack(node *storepb.Node, revision string) bool {
	if len(f.latest) == 0 {
		return false
	}
	at, found := f.latest[f.key(node, revision)]
	return found && (node.Desired != nil || !node.Enrolled.AsTime().After(at)) &&
		!slices.ContainsFunc(node.FailedJobs, func(failed *storepb.FailedJob) bool { return failed.User == AutomaticJobUser(f.automatic) })
}

// skipHeldBack covers a job that was waiting for the one that failed.
func (c *change) skipHeldBack(j *job) {
	failed := c.failuresOf(j.record.Automatic)
	for _, id := range sortedKeys(j.open) {
		if failed.holdBack(c.nodes[id], j.record.Spec.GetApply().Revision) {
			c.skip(j, id, "an earlier job of this kind has failed on another node: see `kmaster nodes`")
		}
	}
}

// AutomaticJobWarnings says if a node holds up automatic jobs.
func AutomaticJobWarnings(node *storepb.Node) (warnings []string) {
	for _, failed := range node.GetFailedJobs() {
		warnings = append(warnings, fmt.Sprintf(
			"the job %s of %s failed on %s, and other nodes wait for that: see `kmaster jobs show %[1]s`, and then apply the top file to %[3]s or remove it",
			failed.Job, failed.User, node.Id))
	}
	return warnings
}
