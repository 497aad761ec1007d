package fsm

import (
	"strings"

	"kmaster/internal/api/setkeys"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// What an apply does to the state is in the files apply_* and automatic*. This one ties them to the life of a job.

var applyKind = &kind{
	matches:          isRealApply,
	effect:           appliesStates,
	rank:             rankChange,
	action:           "apply",
	describe:         describeApply,
	checkLimitedUser: checkLimitedApply,
	hooks:            applyHooks{},
}

var dryRunKind = &kind{
	matches:          func(spec *pb.JobSpec) bool { return spec.GetApply().GetDryRun() },
	effect:           readsNode,
	ignoresRollout:   true,
	rank:             rankDryRun,
	action:           "dry run",
	describe:         describeApply,
	checkLimitedUser: checkLimitedApply,
	hooks:            revisionHooks{},
}

// isRealApply reports whether a job is an apply, and no dry run.
func isRealApply(spec *pb.JobSpec) bool { return spec.GetApply() != nil && !spec.GetApply().DryRun }

// describeApply leaves out --set values, which may hold secrets.
func describeApply(d *data, job *storepb.Job, entry *pb.AuditEntry) {
	apply := job.Spec.GetApply()
	var words []string
	if apply.Plan != "" {
		words = append(words, "--plan", apply.Plan)
	}
	if apply.Prune {
		words = append(words, "--prune")
	}
	if len(job.SealedSet) > 0 {
		words = append(words, "--set")
	}
	entry.Detail = strings.Join(append(words, apply.Sls...), " ")
	withRevision(entry, d.revisions[apply.Revision])
}

// revisionHooks are those of a dry run, which an apply has too.
type revisionHooks struct{ noHooks }

func (revisionHooks) checkSubmit(d *data, job *storepb.Job) error {
	if revision := job.Spec.GetApply().Revision; d.revisions[revision] == nil {
		return Refuse("there is no revision %.64q", revision)
	}
	return nil
}

func (revisionHooks) jobSubmitted(c *change, j *job) {
	c.useRevision(j.record.Spec.GetApply().Revision)
}

func (revisionHooks) isNewNode(spec *pb.JobSpec, node *storepb.Node) bool {
	return isNew(node, spec.GetApply().Sls)
}

func (revisionHooks) needs(spec *pb.JobSpec) (revision, job string) {
	return spec.GetApply().Revision, spec.GetApply().Plan
}

// jobError fails a user's apply that gave no node a state, or whose --set key no node has read.
func (revisionHooks) jobError(d *data, j *job) string {
	apply := j.record.Spec.GetApply()
	if d.version < 2 || j.isAutomatic() || j.succeeded() < len(j.tasks) {
		return ""
	}
	nodes := sortedKeys(j.tasks) // so that every master picks the same suggestion
	anyState, unread := false, j.tasks[nodes[0]].UnreadSetKeys
	for _, node := range nodes {
		task := j.tasks[node]
		anyState = anyState || task.Counts.GetTotal() > 0
		unread = setkeys.Common(unread, task.UnreadSetKeys)
	}
	switch {
	case !anyState && !apply.AllowNoStates && !apply.GoesBack:
		return "no targeted node was given any state: check the top file's targets and the SLS files, or pass --allow-no-states"
	case len(unread) > 0:
		return setkeys.Explain("no targeted node", unread)
	}
	return ""
}

// applyHooks keep each node's desired state, the fleet default and what an undo needs.
type applyHooks struct{ revisionHooks }

func (h applyHooks) jobSubmitted(c *change, j *job) {
	h.revisionHooks.jobSubmitted(c, j)
	c.noteRotationJob(j)
	if j.desired() == nil {
		return
	}
	if j.rollout().GetRollback() {
		c.saveAsked(j)
	}
	if !j.isAutomatic() {
		c.revisionUses[j.record.Spec.GetApply().Revision].Applied = j.record.Sequence
		c.recordAsked(j)
	}
}

func (applyHooks) taskStarted(c *change, j *job, task *storepb.Task) {
	if !IsUndo(task) {
		c.saveForUndo(j, task.Node)
	}
}

func (applyHooks) taskEnding(c *change, j *job, task *storepb.Task) *storepb.Task {
	switch old := j.tasks[task.Node]; {
	case task.Undo == storepb.UndoStep_UNDO_STEP_ANSWERED: // endUndo has restored the node's record
	case IsUndo(old):
		task = missedUndo(old, task.Error)
	case old.Undo == storepb.UndoStep_UNDO_STEP_MISSED:
		task.Undo, task.Error = old.Undo, notUndone+"its result came after the rollback"
	case !j.isUndoing() && (!task.Unstarted || !j.rollout().GetRollback()):
		c.recordAutomaticNeeds(j, task)
		c.recordDesired(j, task)
	}
	if j.desired() != nil {
		c.recordAttempt(j, task)
	}
	return task
}

// resultsChanged waits for the end of a job that may be undone.
func (applyHooks) resultsChanged(c *change, j *job) {
	c.stopRotationIfCancelled(j)
	if j.desired() != nil && !j.isAutomatic() && (j.record.Finished != nil || !j.canUndo()) {
		c.recordApplication(j)
		c.moveDefault(j)
	}
}
