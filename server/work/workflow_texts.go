package work

import (
	"fmt"
	"regexp"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/internal/salt/workflow"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// stepNumber stands for an ID that is sealed, wherever the state machine names its step.
func stepNumber(position int) string { return fmt.Sprintf("#%d", position+1) }

var stepNumbers = regexp.MustCompile(`#\d+`)

// sealTexts keeps the IDs, names and comments that may be made from --set values out of the Raft log and the events.
// A target and a wait's tag stay, as every job and event has its own in the clear.
func (j *Jobs) sealTexts(submit *storepb.SubmitWorkflow, compiled []workflow.Step) (err error) {
	if len(submit.Workflow.SealedSet) == 0 {
		return nil
	}
	texts := make([]*pb.WorkflowStep, len(submit.Steps))
	for i, step := range submit.Steps {
		texts[i] = &pb.WorkflowStep{Id: step.Id, Name: step.Name, Comment: step.GetFixed().GetComment()}
		if !compiled[i].LiteralID {
			step.Id = stepNumber(i)
		}
		step.Name = step.Id
		if texts[i].Comment != "" {
			step.GetFixed().Comment = value.Masked
		}
	}
	submit.Workflow.SealedTexts, err = j.Assigner.SealStepTexts(texts)
	return err
}

// ShowWorkflow returns a workflow with the texts of its steps as they were rendered, or nil if there is none.
func (j *Jobs) ShowWorkflow(id string) (*pb.Workflow, error) {
	record, shown := j.Store.WorkflowRecord(id), j.Store.Workflow(id)
	if record == nil || shown == nil {
		return nil, nil
	}
	return shown, j.openTexts(record, shown)
}

// openTexts puts back what sealTexts took out.
func (j *Jobs) openTexts(record *storepb.Workflow, shown *pb.Workflow) error {
	if len(record.SealedTexts) == 0 {
		return nil
	}
	texts, err := j.Assigner.OpenStepTexts(record.SealedTexts)
	if err != nil {
		return err
	}
	if len(texts) != len(shown.Steps) {
		return fmt.Errorf("the workflow %s is damaged", record.Id)
	}
	ids := map[string]string{}
	for i, step := range shown.Steps {
		ids[step.Id] = texts[i].Id
	}
	withIDs := func(text string) string {
		return stepNumbers.ReplaceAllStringFunc(text, func(number string) string {
			if id, sealed := ids[number]; sealed {
				return id
			}
			return number
		})
	}
	shown.Position, shown.Error = withIDs(shown.Position), withIDs(shown.Error)
	for i, step := range shown.Steps {
		step.Id, step.Name = texts[i].Id, texts[i].Name
		before, hasOwn := strings.CutSuffix(step.Comment, value.Masked)
		if hasOwn && texts[i].Comment != "" {
			step.Comment = withIDs(before) + texts[i].Comment
		} else {
			step.Comment = withIDs(step.Comment)
		}
		step.Comment = clip(step.Comment)
	}
	return nil
}
