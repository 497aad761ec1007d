package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/server/targeting"
)

// ErrStepPutOff is no fault: nodes may still be looking for a master, or finishing earlier work.
var ErrStepPutOff = errors.New("the step waits for nodes")

// StartStep submits the job of a step that is due, in the name of its workflow's user, or ends the step if there can be
// none. After an error the step is still due. While nodes are reconnecting, it neither leaves one out nor fails the step.
func (j *Jobs) StartStep(ctx context.Context, due fsm.DueStep, reconnecting bool) error {
	if j.awaitsRemovedNode(due.Workflow) {
		return ErrStepPutOff
	}
	end, err := j.submitStep(ctx, due, reconnecting)
	switch {
	case errors.Is(err, fsm.ErrStepNotDue), err == nil && end == nil:
		return nil
	case isTemporary(ctx, err):
		return err
	case err != nil && reconnecting:
		return ErrStepPutOff
	case isNoNodes(err) && due.Step.MayBeEmpty:
		end = &storepb.EndStep{Status: string(report.OK), Comment: "No node matched that is online, which the step allows."}
	case err != nil:
		end = &storepb.EndStep{Status: string(report.Failed), Comment: clip(status.Convert(err).Message())}
	}
	end.Workflow, end.Step = due.Workflow.Id, int32(due.Position)
	if err := j.Store.Commit(&storepb.Command{Change: &storepb.Command_EndStep{EndStep: end}}); !errors.Is(err, fsm.ErrStepNotDue) {
		return err
	}
	return nil
}

// submitStep returns how the step ends if a dry run must leave its job out.
func (j *Jobs) submitStep(ctx context.Context, due fsm.DueStep, reconnecting bool) (*storepb.EndStep, error) {
	ctx, err := auth.AsUserOf(ctx, j.Store, due.Workflow)
	if err != nil {
		return nil, err
	}
	if err := j.fetchRevisionOf(ctx, due.Workflow); err != nil {
		return nil, err
	}
	d, err := j.draftStep(ctx, due)
	switch {
	case err != nil:
		return nil, err
	case reconnecting && d.Job.LeftOut > 0:
		return nil, ErrStepPutOff
	case due.Workflow.Spec.DryRun && fsm.MayChangeNodes(d.Job.Spec):
		nodes := targeting.IDs(d.Nodes)
		comment := fmt.Sprintf("A dry run calls no function. It would be called on %s.", targeting.NameSome(nodes))
		return &storepb.EndStep{Status: string(report.Unknown), Comment: comment, Nodes: nodes}, nil
	}
	if call := d.Job.Spec.GetCall(); call != nil && len(due.Workflow.SealedSet) > 0 {
		if call, err = j.Assigner.SealAllArguments(call); err != nil {
			return nil, err
		}
		d.Job.Spec.Work = &pb.JobSpec_Call{Call: call}
	} else if err := KindOf(d.Job.Spec).seal(ctx, j, d.Job, d.Nodes); err != nil {
		return nil, err
	}
	d.Job.Id = fsm.StepJobID(due.Workflow.Id, due.Position)
	return nil, j.commit(ctx, d)
}

// draftStep resolves a step's target as it is now.
func (j *Jobs) draftStep(ctx context.Context, due fsm.DueStep) (*Draft, error) {
	spec, err := j.Assigner.OpenStep(due.Step.SealedSpec)
	if err != nil {
		return nil, err
	}
	d := &Draft{Job: &storepb.Job{Step: &storepb.StepRef{Workflow: due.Workflow.Id, Position: int32(due.Position)}}, subset: int(due.Step.Subset)}
	d.removes = due.Workflow.Spec.GetRemoves() != ""
	return d, j.complete(ctx, d, &pb.SubmitJobRequest{Spec: spec})
}

// chooseSubset takes the first few nodes by ID, and those that are online before any other.
func (j *Jobs) chooseSubset(nodes []*storepb.Node, size int) []*storepb.Node {
	var online, offline []*storepb.Node
	for _, node := range nodes {
		if j.Dispatcher.Online(node.Id) {
			online = append(online, node)
		} else {
			offline = append(offline, node)
		}
	}
	chosen := slices.Concat(online, offline)[:min(size, len(nodes))]
	slices.SortFunc(chosen, func(a, b *storepb.Node) int { return cmp.Compare(a.Id, b.Id) })
	return chosen
}

// isTemporary reports whether an error says nothing of what was asked for.
func isTemporary(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, cluster.ErrNotCommitted) || status.Code(err) == codes.Unavailable)
}

// noNodesError is the refusal of a job that would run on no node.
type noNodesError struct{ error }

func isNoNodes(err error) bool {
	_, is := errors.AsType[noNodesError](err)
	return is
}
