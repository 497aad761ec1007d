package work

import (
	"context"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
)

// call calls an execution function. As for an exec, the master masks secrets in its arguments and its result.
type call struct{ defaults }

func (call) validate(spec *pb.JobSpec) error {
	if err := wire.CheckCall(spec.GetCall()); err != nil {
		return err
	}
	return checkDuration(spec.GetCall().Timeout)
}

// seal keeps the secrets of the job's nodes out of its stored arguments.
func (call) seal(ctx context.Context, j *Jobs, job *storepb.Job, nodes []*storepb.Node) error {
	asked := job.Spec.GetCall()
	var mask value.Mask
	if asked.Args != nil || asked.Keywords != nil {
		mask = j.Assigner.CallMask(ctx, nodes...)
	}
	stored, err := j.Assigner.SealCall(asked, mask)
	job.Spec.Work = &pb.JobSpec_Call{Call: stored}
	return err
}

func (call) isRepeat(j *Jobs, stored, asked *pb.JobSpec) bool {
	stored = proto.CloneOf(stored)
	if opened, err := j.Assigner.OpenCall(stored.GetCall()); err == nil {
		stored.Work = &pb.JobSpec_Call{Call: opened}
	}
	return proto.Equal(stored, asked)
}

func (call) assign(ctx context.Context, j *Jobs, job *storepb.Job, node *storepb.Node) (*pb.ClaimResponse, error) {
	opened, err := j.Assigner.OpenCall(job.Spec.GetCall())
	if err != nil {
		return nil, err
	}
	assignment := CallWithoutTree(opened, node)
	if view := j.callAsApply(job, node); assign.SourceOf(view) != nil {
		if err := j.FetchRevision(ctx, view); err != nil {
			return nil, err
		}
		if assignment.Inputs, err = j.Assigner.CallInputs(ctx, view, node); err != nil {
			return nil, err
		}
	}
	return &pb.ClaimResponse{Work: &pb.ClaimResponse_Call{Call: assignment}}, nil
}

// CallWithoutTree returns a node's share of a call, with only the grains that the master assigns.
func CallWithoutTree(asked *pb.Call, node *storepb.Node) *pb.CallAssignment {
	inputs := &pb.Assignment{Roles: node.GetRoles(), Provider: node.GetProvider(), Number: node.GetNumber(), Addresses: node.GetAddresses()}
	return &pb.CallAssignment{Call: asked, Inputs: inputs}
}

// callAsApply returns a call that uses the tree as an apply of the node's own revision, which gives the node the same
// right to files, the mine and certificates. It returns any other job as it is.
func (j *Jobs) callAsApply(job *storepb.Job, node *storepb.Node) *storepb.Job {
	asked := job.GetSpec().GetCall()
	if asked == nil || asked.WithoutTree || node == nil {
		return job
	}
	source := j.Assigner.CallSource(node)
	// It has no target, so that the call's cannot give the node a secret which its own pillar lacks.
	spec := &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: source.GetRevision(), DryRun: asked.DryRun || asked.ReadsOnly}}}
	return &storepb.Job{
		Id: job.Id, Spec: spec, SealedSet: source.GetSealedSet(), User: job.User, Sequence: job.Sequence, DesiredSequence: source.GetSequence(),
		Started: job.Started, FleetVersion: job.FleetVersion,
	}
}

// accept masks the secrets of the node's pillar in its result, and those of other nodes that the arguments have held.
func (call) accept(ctx context.Context, j *Jobs, job *storepb.Job, id string, result *pb.Result) *pb.Result {
	ctx = context.WithoutCancel(ctx) // the result may be stored although its caller has gone
	own, given := j.Assigner.CallMask(ctx, j.Store.Node(id)), j.Assigner.ArgumentMask(job.Spec.GetCall())
	if job.Step != nil { // a workflow seals every argument, and refuses one with a secret of the pillar
		given = value.Mask{}
	}
	result.Upkeep, result.UnreadSetKeys = nil, nil
	RewriteDetail(ctx, result, func(node report.Node) report.Node {
		if len(node.Return) > report.MaxReturn {
			node.Return, node.Errors = nil, append(node.Errors, diag.From(report.ErrReturnTooLarge)...)
			result.Status = string(report.NodeFailed)
		}
		if job.Step != nil && string(node.Return) == "false" { // salt.function fails on that, though a plain call does not
			node.Errors = append(node.Errors, diag.Problem{Message: "the function returned False"})
			result.Status = string(report.NodeFailed)
		}
		node.MapTexts(func(text string) string { return own.Text(given.Text(text)) })
		return node
	})
	return result
}

func (call) RedactSpec(spec *pb.JobSpec, root bool) {
	stored := spec.GetCall()
	stored.SealedArguments = nil
	if !root && (stored.Args != nil || stored.Keywords != nil) {
		_ = wire.SetCallArguments(stored, []value.Value{report.PrivateArguments}, nil) // a text can be encoded
	}
}

// RedactProgress drops the node's own words, which may quote an argument.
func (call) RedactProgress(spec *pb.JobSpec, _ string) string { return spec.GetCall().GetFunction() }

// MarkPrivate covers all that may quote an argument.
func (call) MarkPrivate(node *report.Node) { node.MarkCallPrivate() }
