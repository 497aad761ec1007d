package work

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/fsm"
)

// apply brings nodes to the states of a revision. The files apply_*.go have its larger parts.
type apply struct{ defaults }

func (apply) validate(spec *pb.JobSpec) error {
	asked := spec.GetApply()
	if asked.GetPrune() && len(asked.Sls) > 0 {
		return errors.New("--prune needs the whole top file: named SLS files do not say what else a node manages")
	}
	return checkDuration(asked.GetStateTimeout())
}

// begin seals the --set values. An apply of a saved plan takes those, and its nodes, from the plan.
func (apply) begin(ctx context.Context, j *Jobs, d *Draft, request Request) (err error) {
	spec := request.GetSpec()
	d.Job.Spec = withoutSet(spec)
	if d.Job.SealedSet, err = j.sealSet(spec.GetApply(), request.GetSetFrom()); err != nil {
		return err
	}
	if d.fixedNodes, err = j.adoptPlan(ctx, d.Job, spec); err != nil {
		return err
	}
	if spec.GetApply().GetChoice() == "" { // ChooseRollback has matched each node by its own tree
		d.targetSource = assign.SourceOf(d.Job)
	}
	return nil
}

// checkRights keeps a limited operator from putting on a node what the tree means for others.
func (apply) checkRights(ctx context.Context, j *Jobs, job *storepb.Job, nodes []*storepb.Node) error {
	named := job.Spec.GetApply().GetSls()
	if !auth.IsLimited(ctx) || len(named) == 0 {
		return nil
	}
	whole := proto.CloneOf(job)
	whole.Spec.GetApply().Sls = nil
	for _, node := range nodes {
		given, err := j.Assigner.Assign(ctx, whole, node)
		if err != nil {
			return fmt.Errorf("cannot tell what the top file gives %s: %w", node.Id, err)
		}
		for _, name := range named {
			if !slices.Contains(given.Sls, name) {
				return auth.Denied(fmt.Errorf("a limited operator may name only an SLS that the top file gives the node, and it does not give %s %.200q", node.Id, name))
			}
		}
	}
	return nil
}

func (apply) prepare(ctx context.Context, j *Jobs, job *storepb.Job, nodes []*storepb.Node) error {
	if err := j.adoptChoice(ctx, job, nodes); err != nil {
		return err
	}
	return j.checkSafeguards(ctx, job, nodes)
}

func (apply) isRepeat(_ *Jobs, stored, asked *pb.JobSpec) bool {
	return proto.Equal(stored, withoutSet(asked))
}

func (apply) assign(ctx context.Context, j *Jobs, job *storepb.Job, node *storepb.Node) (*pb.ClaimResponse, error) {
	assignment, err := j.Assigner.Assign(ctx, job, node)
	if err != nil {
		return nil, err
	}
	if err := j.guardAssignment(ctx, job, node, assignment); err != nil {
		return nil, err
	}
	fsm.SetApplyOrder(assignment, job, node)
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Apply{Apply: assignment}}, j.assignPlan(ctx, job, node, assignment)
}

func (apply) accept(ctx context.Context, j *Jobs, job *storepb.Job, node string, result *pb.Result) *pb.Result {
	if j.leavesNoStates(ctx, job, node, result) {
		return wire.Failure(report.NodeFailed, errLostStates)
	}
	return result
}

// RedactProgress keeps the name of the state, which the node has masked.
func (apply) RedactProgress(_ *pb.JobSpec, running string) string { return running }

// ErrNotApplying refuses a node what it may have only in the course of an apply.
var ErrNotApplying = errors.New("this node is not running that apply")

// RunningApply is an apply that a node has claimed, and has not yet reported on.
type RunningApply struct {
	Job  *storepb.Job
	Task *storepb.Task
	Node *storepb.Node
}

// RunningApply returns an apply of the calling node, which gives it the right to files, the mine and certificates.
func (j *Jobs) RunningApply(ctx context.Context, id string) (RunningApply, error) {
	job, task := j.Store.Task(id, auth.Caller(ctx))
	node := j.Store.Node(auth.Caller(ctx))
	job = j.callAsApply(job, node)
	if node == nil || !IsStarted(task) || job.Spec.GetApply() == nil {
		return RunningApply{}, ErrNotApplying
	}
	return RunningApply{Job: job, Task: task, Node: node}, nil
}
