package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/targeting"
)

// A tree that has lost its pillar, or whose top file has lost its nodes, applies without a fault. Each node's claim
// is checked for both. Submission only looks ahead, so that the usual mistakes start no job at all.

// lookAheadLimit leaves a slow tree to its job, which can be watched and cancelled.
const lookAheadLimit = 2 * time.Second

var errLostStates = errors.New("this node has had states, and the tree now gives it none, so it keeps its desired state: " +
	"check the top file's targets and the conditions in its SLS files, or pass --allow-no-states")

// checkSafeguards refuses an apply that has a bad trigger, no pillar for nodes that had one, or no state for any node.
func (j *Jobs) checkSafeguards(ctx context.Context, job *storepb.Job, nodes []*storepb.Node) error {
	apply := job.Spec.GetApply()
	if apply.GetRevision() == "" || apply.GoesBack {
		return nil
	}
	if err := j.checkTriggers(ctx, job); err != nil {
		return err
	}
	if !apply.AllowNoPillar && j.Assigner.LacksPillar(apply.Revision) {
		if node := firstWithin(ctx, nodes, func(ctx context.Context, node *storepb.Node) bool { return j.hadPillar(ctx, job, node) }); node != nil {
			return fmt.Errorf("the tree has no pillar, and %s has had one, so templates would fall back on their defaults: "+
				"check out the pillar with its top.sls, name it with --pillar, or pass --allow-no-pillar", node.Id)
		}
	}
	if apply.AllowNoStates || len(apply.Sls) > 0 || j.mayGiveStates(ctx, job, nodes) {
		return nil
	}
	nodes, err := j.Selector.WithCurrentGrains(ctx, nodes)
	if err != nil || j.mayGiveStates(ctx, job, nodes) {
		return err
	}
	return fmt.Errorf("the top file gives no state to any targeted node (%s): check its targets, or pass --allow-no-states", targeting.NameSome(targeting.IDs(nodes)))
}

// firstWithin returns the first node that passes a test, or nil if none does in time.
func firstWithin(ctx context.Context, nodes []*storepb.Node, test func(context.Context, *storepb.Node) bool) *storepb.Node {
	ctx, cancel := context.WithTimeout(ctx, lookAheadLimit)
	defer cancel()
	for _, node := range nodes {
		passed := test(ctx, node)
		if ctx.Err() != nil {
			break
		}
		if passed {
			return node
		}
	}
	return nil
}

// mayGiveStates is true unless the top file is seen to give each node nothing. A fault is for the job to report.
func (j *Jobs) mayGiveStates(ctx context.Context, job *storepb.Job, nodes []*storepb.Node) bool {
	ctx, cancel := context.WithTimeout(ctx, lookAheadLimit)
	defer cancel()
	for _, withPillar := range []bool{false, true} { // most top files do not need it
		for _, node := range nodes {
			if gives, err := j.Assigner.GivesSLS(ctx, assign.SourceOf(job), node, withPillar); gives || err != nil {
				return true
			}
		}
	}
	return false
}

// guardAssignment fails a node that an apply would leave without the pillar or the states that it has had.
func (j *Jobs) guardAssignment(ctx context.Context, job *storepb.Job, node *storepb.Node, assignment *pb.Assignment) error {
	if j.mayGoBack(job) {
		return nil
	}
	if !job.Spec.GetApply().AllowNoPillar {
		has, err := j.Assigner.HasOwnPillar(ctx, job, node, assignment)
		if err != nil {
			return err
		}
		if !has && j.hadPillar(ctx, job, node) {
			return errors.New("nothing was run, because this node has had a pillar and the tree now gives it none, so templates would fall back " +
				"on their defaults: check the targets of the pillar's top.sls, or pass --allow-no-pillar")
		}
	}
	assignment.NeedsStates = j.needsStates(ctx, job, node)
	if assignment.NeedsStates && len(assignment.Sls) == 0 {
		return errLostStates
	}
	return nil
}

// mayGoBack reports whether a job may be a rollback. A cluster with an older master does not record that.
func (j *Jobs) mayGoBack(job *storepb.Job) bool {
	apply := job.Spec.GetApply()
	return apply.GetGoesBack() || j.Store.ClusterVersion() < 2 && j.Store.Revision(apply.GetRevision()).GetApplied()
}

// hadPillar looks at what a node runs and, until it has a desired state, at what the fleet default would give it.
func (j *Jobs) hadPillar(ctx context.Context, job *storepb.Job, node *storepb.Node) bool {
	revision := job.Spec.GetApply().Revision
	repeats := job.Automatic != storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED && (revision == node.Desired.GetRevision() || len(job.Spec.GetApply().Sls) > 0)
	// Only the node's own word shows a pillar that it has lost by a change of its grains or roles.
	if node.Upkeep.GetHasPillar() && len(node.Desired.GetSealedSet()) == 0 && (!repeats || revision == node.Desired.GetRevision()) {
		return true
	}
	if repeats { // a user's apply, which has been judged
		return false
	}
	earlier := []string{cmp.Or(node.Desired.GetRevision(), j.Store.FleetDefault()), node.Begun.GetRevision()}
	for _, hotfix := range node.Hotfixes {
		earlier = append(earlier, hotfix.Desired.GetRevision())
	}
	return slices.ContainsFunc(slices.Compact(earlier), func(id string) bool {
		old := j.Store.Revision(id)
		return old != nil && id != revision && j.Assigner.MayHaveGivenPillar(ctx, old, revision, node)
	})
}

// needsStates reports whether a job must not leave a node without any state.
func (j *Jobs) needsStates(ctx context.Context, job *storepb.Job, node *storepb.Node) bool {
	apply := job.Spec.GetApply()
	switch {
	case len(apply.Sls) > 0 || apply.AllowNoStates || job.CertificatesOnly || j.mayGoBack(job) || node.GetDesired() == nil:
		return false
	case node.HasStates:
		return true
	}
	// The record of a node that last converged under an older master does not say.
	if task := j.Store.TaskOfDesired(node); task != nil {
		return task.Counts.GetTotal() > 0
	}
	gave, err := j.Assigner.GivesSLS(ctx, node.Desired, node, true)
	return gave || err != nil
}

// leavesNoStates catches the empty success of a minion that is too old to heed Assignment.needs_states.
func (j *Jobs) leavesNoStates(ctx context.Context, job *storepb.Job, node string, result *pb.Result) bool {
	return result.GetStatus() == string(report.NodeOK) && result.Counts.GetTotal() == 0 && j.needsStates(ctx, job, j.Store.Node(node))
}
