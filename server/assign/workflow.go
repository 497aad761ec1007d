package assign

import (
	"context"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	pb "kmaster/proto/kmaster/v1"
)

const (
	stepPurpose      = "job of a workflow's step"
	stepTextsPurpose = "texts of a workflow's steps"
)

// CompileWorkflow compiles a workflow of a revision, within the budget of any evaluation. It fills in the nodegroups.
func (a *Assigner) CompileWorkflow(ctx context.Context, revision string, request workflow.Request) (compiled *workflow.Workflow, err error) {
	l, err := a.load(revision)
	if err != nil {
		return nil, err
	}
	settings, err := l.settings()
	if err != nil {
		return nil, err
	}
	request.Groups = settings.Groups
	err = a.evaluate(ctx, func(ctx context.Context) (err error) {
		compiled, err = workflow.Compile(ctx, l.tree, request, l.cache)
		return err
	})
	return compiled, err
}

// SealStep encrypts what a step's job is to be, with the sealed --set values of base beneath those of an apply.
func (a *Assigner) SealStep(spec *pb.JobSpec, base []byte) ([]byte, error) {
	spec = proto.CloneOf(spec)
	if apply := spec.GetApply(); apply != nil {
		set, err := a.openSet(base)
		if err != nil {
			return nil, err
		}
		apply.Set = append(set, apply.Set...)
	}
	data, err := proto.Marshal(spec)
	return a.seal.Seal(stepPurpose, data), err
}

// OpenStep returns the spec of a step's job.
func (a *Assigner) OpenStep(sealed []byte) (*pb.JobSpec, error) {
	data, err := a.seal.Open(stepPurpose, sealed)
	if err != nil {
		return nil, err
	}
	spec := &pb.JobSpec{}
	return spec, proto.Unmarshal(data, spec)
}

// SealStepTexts encrypts what people are shown of a workflow's steps.
func (a *Assigner) SealStepTexts(steps []*pb.WorkflowStep) ([]byte, error) {
	data, err := proto.Marshal(&pb.Workflow{Steps: steps})
	return a.seal.Seal(stepTextsPurpose, data), err
}

// OpenStepTexts is the reverse of SealStepTexts.
func (a *Assigner) OpenStepTexts(sealed []byte) ([]*pb.WorkflowStep, error) {
	data, err := a.seal.Open(stepTextsPurpose, sealed)
	if err != nil {
		return nil, err
	}
	texts := &pb.Workflow{}
	err = proto.Unmarshal(data, texts)
	return texts.Steps, err
}

// SealAllArguments is SealCall for a call any of whose arguments may have been made from a secret.
func (a *Assigner) SealAllArguments(call *pb.Call) (*pb.Call, error) {
	if call.Args == nil && call.Keywords == nil {
		return call, nil
	}
	data, err := proto.Marshal(&pb.Call{Args: call.Args, Keywords: call.Keywords})
	if err != nil {
		return nil, err
	}
	stored := proto.CloneOf(call)
	stored.SealedArguments = a.seal.Seal(argumentsPurpose, data)
	return stored, wire.SetCallArguments(stored, []value.Value{value.Masked}, nil)
}
