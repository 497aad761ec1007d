package api

import (
	"context"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/event"
	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
	"kmaster/server/limit"
)

const (
	maxEventGlobs = 32
	// eventBatchBytes is the size at which a message of events is full.
	eventBatchBytes = 64 << 10
	// isolationCheck is how often a reader that waits for events looks whether this master could still get any.
	isolationCheck = time.Second
)

// eventService gives users the feed, and takes the events that nodes send.
type eventService struct {
	pb.UnimplementedEventServiceServer
	store      *cluster.Store
	dispatcher *dispatch.Dispatcher
}

// ListEvents keeps no queue for a reader, only its cursor. One that falls behind what is kept is told so.
func (s *eventService) ListEvents(request *pb.ListEventsRequest, stream pb.EventService_ListEventsServer) error {
	if err := s.store.RequireVersion(2, "the feed of events"); err != nil {
		return err
	}
	if len(request.Types) > maxEventGlobs {
		return fmt.Errorf("past the limit of %d types of event", maxEventGlobs)
	}
	for _, glob := range request.Types {
		if err := event.CheckGlob(glob); err != nil {
			return err
		}
	}
	query := fsm.EventQuery{Since: request.Since, Types: request.Types, User: auth.User(stream.Context())}
	for {
		cursor, err := s.sendEvents(query, stream)
		if err != nil || !request.Follow {
			return err
		}
		if err := s.awaitEvent(stream.Context(), cursor); err != nil {
			return err
		}
		query.Since = &cursor
	}
}

// sendEvents sends what a query selects now, and returns the cursor from which to go on.
func (s *eventService) sendEvents(query fsm.EventQuery, stream pb.EventService_ListEventsServer) (uint64, error) {
	events, last, err := s.store.Events(query)
	if err != nil {
		return 0, err
	}
	batch, size := &pb.ListEventsResponse{}, 0
	for e := range events {
		if e.Data != "" && !auth.IsRoot(query.User) {
			e.Data, e.DataWithheld = "", true
		}
		batch.Events, batch.Cursor = append(batch.Events, e), e.Cursor
		size += proto.Size(e)
		if size >= eventBatchBytes {
			if err := stream.Send(batch); err != nil {
				return 0, err
			}
			batch, size = &pb.ListEventsResponse{}, 0
		}
	}
	batch.Cursor = last
	return last, stream.Send(batch)
}

// awaitEvent fails on a master that is cut off, so that the reader moves to one that is not.
func (s *eventService) awaitEvent(ctx context.Context, cursor uint64) error {
	for {
		soon, cancel := context.WithTimeout(ctx, isolationCheck)
		err := s.store.AwaitEvent(soon, cursor)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
		select {
		case <-s.dispatcher.Isolated():
			return dispatch.ErrIsolated
		default:
		}
	}
}

func (s *eventService) SendEvent(ctx context.Context, request *pb.SendEventRequest) (*pb.SendEventResponse, error) {
	node := auth.Caller(ctx)
	if err := s.store.RequireVersion(2, "sending an event"); err != nil {
		return nil, err
	}
	if s.store.HasSentEvent(node, request.Request) {
		return &pb.SendEventResponse{}, nil
	}
	if err := event.CheckSent(node, request.Tag, request.Data); err != nil {
		return nil, err
	}
	if err := s.checkJob(node, request.Job); err != nil {
		return nil, err
	}
	call := limit.CallOf(ctx)
	if err := call.TrySpend(limit.Event); err != nil {
		return nil, err
	}
	err := s.dispatcher.SendEvent(ctx, &storepb.StoredEvent{
		Event: &pb.Event{Type: request.Tag, Node: node, Job: request.Job, Data: request.Data}, Request: request.Request,
	})
	if errors.Is(err, cluster.ErrNoQuorum) { // the node tries again
		call.Refund(limit.Event)
	}
	return &pb.SendEventResponse{}, err
}

// checkJob refuses an event that names a job which the node is not running. A node that was given up for lost may be.
func (s *eventService) checkJob(node, id string) error {
	if id == "" {
		return nil
	}
	job, task := s.store.Task(id, node)
	switch {
	case fsm.Status(task) != report.NodeRunning && !task.GetPresumed():
		return fmt.Errorf("%s is not running the job %.64q", node, id)
	case job.Spec.GetApply().GetDryRun(), job.Spec.GetCall().GetDryRun():
		return errors.New("a dry run sends no event")
	}
	return nil
}
