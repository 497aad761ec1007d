package work

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/sealed"
)

// A saved plan is a dry run's job and results, which are on a quorum already and stay out of the log.
// An apply of the plan names that job, and each node is given its own result in it.

// adoptPlan gives a job the --set values of the plan that it names, if any, and returns the plan's nodes.
func (j *Jobs) adoptPlan(ctx context.Context, job *storepb.Job, spec *pb.JobSpec) ([]*storepb.Node, error) {
	apply := spec.GetApply()
	if apply.GetSavePlan() && (!apply.DryRun || apply.Plan != "") {
		return nil, errors.New("only a dry run of a tree can save a plan")
	}
	if apply.GetPlan() == "" {
		return nil, nil
	}
	summary, tasks := j.Store.Tasks(apply.Plan)
	plan, _ := j.Store.Task(apply.Plan, "")
	if err := auth.CheckJob(ctx, j.Store, apply.Plan); err != nil {
		return nil, err
	}
	if summary == nil || plan == nil {
		return nil, wire.ExpiredPlan(apply.Plan)
	}
	if err := wire.CheckPlan(summary); err != nil {
		return nil, err
	}
	if planned := plan.Spec.GetApply(); apply.Revision != planned.Revision || !slices.Equal(apply.Sls, planned.Sls) ||
		apply.Prune != planned.Prune || len(apply.Set) > 0 || spec.Target != plan.Spec.Target {
		return nil, errors.New("a plan fixes the revision, the SLS files, --target, --set and --prune")
	}
	job.SealedSet = plan.SealedSet
	nodes := make([]*storepb.Node, len(tasks))
	for i, task := range tasks {
		nodes[i] = j.Store.Node(task.Node)
		if err := checkStillPlanned(plan, task.Node, nodes[i]); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

// checkStillPlanned refuses a node that is another one than the plan knew, or that the plan would take back.
func checkStillPlanned(plan *storepb.Job, id string, node *storepb.Node) error {
	if node == nil {
		return fmt.Errorf("the plan's node %s has been removed; save a new plan", id)
	}
	if node.Enrolled.AsTime().After(plan.Started.AsTime()) {
		return fmt.Errorf("the plan's node %s has enrolled anew; save a new plan", id)
	}
	applied := []*storepb.Desired{node.Desired, node.Begun}
	for _, hotfix := range node.Hotfixes {
		applied = append(applied, hotfix.Desired)
	}
	for _, since := range applied {
		if since.GetSequence() > plan.Sequence && (since.Revision != plan.Spec.GetApply().Revision || !sealed.Same(since.SealedSet, plan.SealedSet)) {
			return fmt.Errorf("the plan is older than an apply of revision %.12s to %s, which it would take back; save a new plan", since.Revision, id)
		}
	}
	return nil
}

// assignPlan adds a node's part of a job's plan, if it has one. Another apply may have run since the job was submitted.
func (j *Jobs) assignPlan(ctx context.Context, job *storepb.Job, node *storepb.Node, assignment *pb.Assignment) error {
	apply := job.Spec.GetApply()
	assignment.SavePlan = apply.SavePlan
	if apply.Plan == "" {
		return nil
	}
	plan, task := j.Store.Task(apply.Plan, node.Id)
	if task == nil {
		return wire.ExpiredPlan(apply.Plan)
	}
	if err := checkStillPlanned(plan, node.Id, node); err != nil {
		return err
	}
	result, err := j.Dispatcher.Result(ctx, task)
	if err != nil {
		return err
	}
	planned, err := wire.DecodePlan(result)
	if err != nil {
		return fmt.Errorf("cannot read this node's part of the plan: %w", err)
	}
	var part report.Node
	for _, s := range planned.States {
		if s.Changing() {
			part.States = append(part.States, report.State{ID: s.ID, Function: s.Function, Name: s.Name, Status: s.Status, Fingerprint: s.Fingerprint})
		}
	}
	assignment.Plan = wire.EncodeResult(part)
	return nil
}
