package api

import (
	"cmp"
	"context"
	"fmt"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/triggers"
)

// withheldError stands for a message that may quote a node's data or a file of the tree.
const withheldError = "an operator who is not limited can read why"

type triggerService struct {
	pb.UnimplementedTriggerServiceServer
	store *cluster.Store
}

func (s *triggerService) ListTriggers(ctx context.Context, _ *pb.ListTriggersRequest) (*pb.ListTriggersResponse, error) {
	states, source := s.store.Triggers()
	response := &pb.ListTriggersResponse{Revision: source.GetRevision()}
	for _, state := range states {
		if state.Unlisted {
			continue
		}
		state.Trigger.Next = triggers.NextTime(state)
		s.redact(ctx, state.Trigger)
		response.Triggers = append(response.Triggers, state.Trigger)
	}
	return response, nil
}

// redact leaves a limited operator no workflow, and of other nodes' events only the time.
func (s *triggerService) redact(ctx context.Context, t *pb.Trigger) {
	if auth.IsRoot(auth.User(ctx)) {
		return
	}
	var occurrences []*pb.Occurrence
	for _, run := range t.Runs {
		occurrences = append(occurrences, run.Occurrence)
		if run.Error != "" {
			run.Error = withheldError
		}
		if auth.IsLimited(ctx) {
			run.Workflow = ""
		}
	}
	for _, skip := range t.Skips {
		occurrences, skip.Detail = append(occurrences, skip.First, skip.Last), ""
	}
	for _, o := range occurrences {
		if auth.CheckNode(ctx, s.store, o.Node) != nil {
			o.Type, o.Cursor, o.Node = "", 0, ""
		}
	}
}

func (s *triggerService) ResumeTrigger(ctx context.Context, request *pb.ResumeTriggerRequest) (*pb.ResumeTriggerResponse, error) {
	if err := cmp.Or(wire.CheckID("request", request.Request), s.store.RequireVersion(2, "resuming a trigger")); err != nil {
		return nil, err
	}
	resume := &storepb.ChangeTrigger{Name: fmt.Sprintf("%.253s", request.Name), Change: &storepb.ChangeTrigger_Resume{Resume: request.Request}}
	return &pb.ResumeTriggerResponse{}, auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_ChangeTrigger{ChangeTrigger: resume}})
}
