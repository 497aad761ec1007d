package work

import (
	"cmp"
	"fmt"
	"math"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/event"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/workflow"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// storedSteps turns compiled steps into those of the state machine. It lists each that could never start.
func (j *Jobs) storedSteps(request WorkflowRequest, compiled []workflow.Step) ([]*storepb.Step, error) {
	var problems diag.List
	steps := make([]*storepb.Step, len(compiled))
	for i, step := range compiled {
		r := step.Requisites
		steps[i] = &storepb.Step{
			Id: clip(step.ID), Sls: clip(step.SLS), Function: clip(step.Function), Name: clip(step.Name), File: clip(step.Pos.File), Line: int32(step.Pos.Line),
			FailHard: step.FailHard, Parallel: step.Parallel,
			Requisites: &storepb.Requisites{
				Require: positions(r.Require), RequireAny: positions(r.RequireAny), OnChanges: positions(r.OnChanges),
				OnChangesAny: positions(r.OnChangesAny), OnFail: positions(r.OnFail), OnFailAll: positions(r.OnFailAll),
			},
		}
		if err := j.setAction(steps[i], request, step); err != nil {
			problems = append(problems, diag.At(step.Pos, "%s: %w", steps[i].Id, err))
		}
	}
	return steps, problems.Err()
}

func (j *Jobs) setAction(stored *storepb.Step, request WorkflowRequest, step workflow.Step) error {
	switch {
	case step.Outcome != nil:
		fixed := &storepb.FixedStep{Failed: step.Outcome.Failed, Changed: step.Outcome.Changed, Comment: clip(step.Outcome.Comment), Watch: positions(step.Watch)}
		stored.Action = &storepb.Step_Fixed{Fixed: fixed}
		return nil
	case step.Wait != nil:
		wait := &storepb.WaitStep{Tag: wire.Text(step.Wait.Tag), Ids: texts(step.Wait.IDs), Key: clip(step.Wait.Key), Timeout: durationpb.New(step.Wait.Timeout)}
		stored.Action = &storepb.Step_Wait{Wait: wait}
		return cmp.Or(event.CheckGlob(wait.Tag), checkDuration(wait.Timeout))
	}
	spec, err := specOfStep(request.Spec, step)
	if err != nil {
		return err
	}
	if err := cmp.Or(checkSize(spec), KindOf(spec).validate(spec), checkPace(spec)); err != nil {
		return err
	}
	job := &storepb.JobStep{
		Target: clip(spec.Target), Applies: spec.GetApply().GetSls(), Subset: count(step.Nodes.Subset), MayBeEmpty: step.Nodes.MayBeEmpty,
		AllowFail: count(step.Nodes.AllowFail), FailMinions: texts(step.Nodes.FailMinions),
	}
	stored.Action = &storepb.Step_Job{Job: job}
	job.SealedSpec, err = j.Assigner.SealStep(spec, request.BaseSet)
	return err
}

func specOfStep(run *pb.WorkflowSpec, step workflow.Step) (*pb.JobSpec, error) {
	nodes := step.Nodes
	spec := &pb.JobSpec{Target: wire.Text(nodes.Target), Wait: run.Wait, SkipOffline: nodes.SkipOffline}
	if nodes.Timeout != 0 {
		spec.Wait = durationpb.New(nodes.Timeout)
	}
	if apply := step.Apply; apply != nil {
		spec.Work = &pb.JobSpec_Apply{Apply: &pb.Apply{
			Revision: run.Revision, Sls: texts(apply.SLS), Set: apply.Set, DryRun: apply.DryRun || run.DryRun,
			AllowNoStates: run.AllowNoStates, AllowNoPillar: run.AllowNoPillar,
		}}
	} else {
		call, err := wire.NewCall(step.Call.Function, step.Call.Args, step.Call.Kwargs)
		if err != nil {
			return nil, err
		}
		spec.Work = &pb.JobSpec_Call{Call: call}
	}
	// Later batches are held back once the step is sure to fail.
	if allowed := count(int(count(nodes.AllowFail)) + len(nodes.FailMinions)); allowed != 0 || nodes.Batch != 0 || nodes.Percent != 0 {
		wire.SetRollout(spec, &pb.Rollout{Batch: count(nodes.Batch), Percent: count(nodes.Percent), MaxFailures: allowed})
	}
	return spec, nil
}

func count(n int) int32 { return int32(min(n, math.MaxInt32)) }

func positions(steps []int) []int32 {
	converted := make([]int32, len(steps))
	for i, step := range steps {
		converted[i] = int32(step)
	}
	return converted
}

func clip(text string) string { return fmt.Sprintf("%.*s", fsm.MaxStepText, wire.Text(text)) }

func texts(raw []string) (valid []string) {
	for _, text := range raw {
		valid = append(valid, wire.Text(text))
	}
	return valid
}
