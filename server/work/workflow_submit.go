package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
)

// maxWorkflow bounds a compiled workflow, which is one entry of the Raft log.
const maxWorkflow = 1 << 20

// WorkflowRequest is a workflow to start, for a user or for a trigger.
type WorkflowRequest struct {
	ID   string
	Spec *pb.WorkflowSpec

	Trigger string
	Event   *value.Dict // what set the trigger off, if an event did
	BaseSet []byte      // sealed --set values that go beneath the pillar of each step that applies states
}

// WorkflowDraft is a compiled workflow that has yet to be stored.
type WorkflowDraft struct {
	Submit   *storepb.SubmitWorkflow
	Warnings diag.List
}

// SubmitWorkflow starts a workflow in the calling user's name, once however often it is asked. Faults of its file are a diag.List.
func (j *Jobs) SubmitWorkflow(ctx context.Context, request *pb.SubmitWorkflowRequest) (warnings diag.List, err error) {
	if err := wire.CheckID("workflow", request.Id); err != nil {
		return nil, err
	}
	if known := j.Store.WorkflowRecord(request.Id); known != nil {
		return nil, j.checkRepeat(ctx, known, request.Spec)
	}
	d, err := j.DraftWorkflow(ctx, WorkflowRequest{ID: request.Id, Spec: request.Spec})
	if err != nil {
		return nil, err
	}
	if err := auth.Commit(ctx, j.Store, &storepb.Command{Change: &storepb.Command_SubmitWorkflow{SubmitWorkflow: d.Submit}}); err != nil {
		return nil, err
	}
	j.Log.Info("workflow submitted", "workflow", request.Id, "user", auth.Caller(ctx), "steps", len(d.Submit.Steps))
	return d.Warnings, nil
}

func (j *Jobs) checkRepeat(ctx context.Context, known *storepb.Workflow, asked *pb.WorkflowSpec) error {
	if known.User == auth.Caller(ctx) && auth.MaySeeWorkflow(auth.User(ctx), known) &&
		proto.Equal(known.Spec, storedWorkflowSpec(asked)) && j.Assigner.SameSet(known.SealedSet, asked.GetSet()) {
		return nil
	}
	return fmt.Errorf("another job has the ID %s", known.Id)
}

func storedWorkflowSpec(spec *pb.WorkflowSpec) *pb.WorkflowSpec {
	if spec = proto.CloneOf(spec); spec != nil {
		spec.Set = nil
	}
	return spec
}

// DraftWorkflow compiles a workflow, and refuses it whole if any step is one that the caller may not ask for.
// The context need have no caller. Faults of the file are a diag.List.
func (j *Jobs) DraftWorkflow(ctx context.Context, request WorkflowRequest) (*WorkflowDraft, error) {
	spec := request.Spec
	if err := cmp.Or(j.Store.RequireVersion(2, "a workflow"), checkWorkflowSpec(spec)); err != nil {
		return nil, err
	}
	sealedSet, err := j.Assigner.SealSet(spec.Set)
	if err != nil {
		return nil, err
	}
	record := &storepb.Workflow{Id: request.ID, Spec: storedWorkflowSpec(spec), SealedSet: sealedSet, Trigger: request.Trigger}
	if err := j.Store.CheckWorkflow(auth.User(ctx), record); err != nil {
		return nil, auth.Denied(err)
	}
	if err := j.fetchRevisionOf(ctx, record); err != nil {
		return nil, err
	}
	removed, err := j.describeRemoved(ctx, &request)
	if err != nil {
		return nil, err
	} else if removed != nil {
		record.Enrolment = removed.Enrolment
	}
	compiled, err := j.Assigner.CompileWorkflow(ctx, spec.Revision, workflow.Request{
		SLS: spec.Sls, Set: spec.Set, Event: request.Event, Removed: removed, DryRun: spec.DryRun,
	})
	if err != nil {
		return nil, err
	}
	d := &WorkflowDraft{Submit: &storepb.SubmitWorkflow{Workflow: record}, Warnings: append(compiled.Warnings, j.warnOfOpenRun(ctx, spec)...)}
	if d.Submit.Steps, err = j.storedSteps(request, compiled.Steps); err != nil {
		return nil, err
	}
	if err := j.sealTexts(d.Submit, compiled.Steps); err != nil {
		return nil, err
	}
	if proto.Size(d.Submit) > maxWorkflow {
		return nil, fmt.Errorf("the steps of %s, with their pillars and arguments, are past the workflow size limit of %d MiB", spec.Sls, maxWorkflow>>20)
	}
	return d, j.checkStepRights(ctx, d.Submit)
}

func checkWorkflowSpec(spec *pb.WorkflowSpec) error {
	switch {
	case spec.GetSls() == "":
		return errors.New("no workflow is named")
	case len(spec.Sls) > fsm.MaxStepText || proto.Size(spec) > maxSpec:
		return fmt.Errorf("the workflow's name is too long, or its --set values are past the job size limit of %d KiB", maxSpec>>10)
	}
	return checkDuration(spec.Wait)
}

func (j *Jobs) fetchRevisionOf(ctx context.Context, record *storepb.Workflow) error {
	apply := &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: record.Spec.Revision}}
	return j.FetchRevision(ctx, &storepb.Job{Id: record.Id, Spec: &pb.JobSpec{Work: apply}})
}

// warnOfOpenRun does not refuse a second run, which with other --set values may well be for other nodes.
func (j *Jobs) warnOfOpenRun(ctx context.Context, spec *pb.WorkflowSpec) (warnings diag.List) {
	for _, open := range j.Store.Workflows(1, func(other *storepb.Workflow) bool {
		return other.Finished == nil && !other.Spec.DryRun && other.Spec.Sls == spec.Sls && auth.MaySeeWorkflow(auth.User(ctx), other)
	}) {
		warnings = append(warnings, diag.At(diag.Pos{}, "%s is still open as the workflow %s of %s, and the steps of two runs do not wait for each other", spec.Sls, open.Id, open.User))
	}
	return warnings
}

// checkStepRights keeps a limited operator's workflow from stopping half way, as far as that can be told beforehand.
func (j *Jobs) checkStepRights(ctx context.Context, submit *storepb.SubmitWorkflow) error {
	if !auth.IsLimited(ctx) {
		return nil
	}
	for i, step := range submit.Steps {
		if step.GetJob() == nil {
			continue
		}
		_, err := j.draftStep(ctx, fsm.DueStep{Workflow: submit.Workflow, Position: i, Step: step.GetJob()})
		if err != nil && !isNoNodes(err) {
			return auth.Denied(fmt.Errorf("%s:%d: the step %s: %w", step.File, step.Line, step.Id, wire.Plain(err)))
		}
	}
	return nil
}

// PreviewWorkflow returns a workflow as it would be submitted, with the nodes that each step would have now.
func (j *Jobs) PreviewWorkflow(ctx context.Context, spec *pb.WorkflowSpec) (*pb.Workflow, diag.List, error) {
	d, err := j.DraftWorkflow(ctx, WorkflowRequest{Spec: spec})
	if err != nil {
		return nil, nil, err
	}
	preview := &pb.Workflow{Spec: d.Submit.Workflow.Spec, User: auth.Caller(ctx)}
	for i, step := range d.Submit.Steps {
		shown := fsm.ShowStep(step)
		preview.Steps = append(preview.Steps, shown)
		if step.GetJob() == nil {
			continue
		}
		switch job, err := j.draftStep(ctx, fsm.DueStep{Workflow: d.Submit.Workflow, Position: i, Step: step.GetJob()}); {
		case isTemporary(ctx, err):
			return nil, nil, err
		case err == nil:
			shown.Nodes = map[string]int32{string(report.NodePending): int32(len(job.Nodes))}
		case !isNoNodes(err) || !step.GetJob().MayBeEmpty:
			shown.Comment = clip(err.Error())
		}
	}
	return preview, d.Warnings, j.openTexts(d.Submit.Workflow, preview)
}
