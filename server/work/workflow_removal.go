package work

import (
	"context"
	"fmt"
	"slices"
	"time"

	"kmaster/internal/salt/workflow"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
)

// Removal is what it takes to remove a node.
type Removal struct {
	Node   *storepb.Node
	Source *storepb.Desired // the fleet default
	SLS    string           // its on_node_remove, or "" if the node need only be forgotten
}

// PlanRemoval finds the workflow that must succeed before a node is forgotten.
func (j *Jobs) PlanRemoval(ctx context.Context, id string) (Removal, error) {
	r := Removal{Node: j.Store.Node(id)}
	if r.Node == nil {
		return r, fsm.NoNode(id)
	}
	r.Source, _ = j.Store.Defaults()
	revision := r.Source.GetRevision()
	if !j.Store.Revision(revision).GetSnapshot().GetOnNodeRemove() || !j.Store.HasHadApply(r.Node) {
		return r, nil
	}
	err := j.fetchRevisionOf(ctx, &storepb.Workflow{Spec: &pb.WorkflowSpec{Revision: revision}})
	if err == nil {
		r.SLS, err = j.Assigner.OnNodeRemove(revision)
	}
	return r, err
}

// describeRemoved returns what a workflow's templates are told of the node that it removes, or nil if it removes none.
// It gives the request the fleet default's --set values.
func (j *Jobs) describeRemoved(ctx context.Context, request *WorkflowRequest) (*workflow.RemovedNode, error) {
	spec := request.Spec
	if spec.Removes == "" {
		return nil, nil
	}
	r, err := j.PlanRemoval(ctx, spec.Removes)
	if err != nil {
		return nil, err
	}
	if r.SLS != spec.Sls || r.Source.GetRevision() != spec.Revision {
		return nil, fmt.Errorf("%s is not the fleet default's on_node_remove, which may just have changed: try again", spec.Sls)
	}
	if err := j.Dispatcher.Refresh(ctx); err != nil {
		return nil, err
	}
	request.BaseSet = r.Source.SealedSet
	lastOf := slices.Clone(r.Node.Roles)
	for _, other := range j.Store.Nodes() {
		if other.Id != r.Node.Id && j.staysInService(other) {
			lastOf = slices.DeleteFunc(lastOf, func(role string) bool { return slices.Contains(other.Roles, role) })
		}
	}
	return &workflow.RemovedNode{
		ID: r.Node.Id, Enrolment: fsm.EnrolmentOf(r.Node), Roles: r.Node.Roles, Provider: r.Node.Provider,
		Online: j.Dispatcher.Online(r.Node.Id), LastOf: lastOf,
	}, nil
}

func (j *Jobs) staysInService(node *storepb.Node) bool {
	return node.Desired != nil && j.Store.RemovalOf(node.Id) == ""
}

// preferInService narrows the nodes from which a step of a removal takes a few, if enough are left that can do the work.
func (j *Jobs) preferInService(nodes []*storepb.Node, size int) []*storepb.Node {
	able := slices.DeleteFunc(slices.Clone(nodes), func(node *storepb.Node) bool { return !j.staysInService(node) || !j.Dispatcher.Online(node.Id) })
	if len(able) < size {
		return nodes
	}
	return able
}

// awaitsRemovedNode reports whether a step waits for the node that its workflow removes to finish an earlier apply,
// which could take back what the step does.
func (j *Jobs) awaitsRemovedNode(record *storepb.Workflow) bool {
	node := record.Spec.Removes
	return node != "" && !record.Spec.DryRun && j.Store.RunsEarlierApply(node) && j.Dispatcher.Online(node) &&
		time.Since(record.Started.AsTime()) < dispatch.RemovedNodeWait
}
