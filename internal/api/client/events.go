package client

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/event"
	pb "kmaster/proto/kmaster/v1"
)

// EventQuery selects events.
type EventQuery struct {
	Since  *uint64  // only what follows the event with this cursor
	Types  []string // globs, of which one must match, if there are any
	Follow bool     // go on with new events until the context ends
}

// Events hands over each event once, oldest first, whichever masters it has to ask. If some after the cursor are no longer
// kept, the error has the code wire.EventsPruned.
func (c *Client) Events(ctx context.Context, query EventQuery, handle func(event.Document) error) error {
	request := &pb.ListEventsRequest{Since: query.Since, Types: query.Types, Follow: query.Follow}
	quorumWait := c.wait / 3
	if query.Follow {
		quorumWait = c.wait
	}
	return c.retryWithin(ctx, quorumWait, func(heard func()) error {
		err := receive(ctx, pb.NewEventServiceClient(c.conn).ListEvents, request, func(response *pb.ListEventsResponse) error {
			heard()
			for _, e := range response.Events {
				if err := handle(event.DocumentOf(e)); err != nil {
					return err
				}
			}
			request.Since = &response.Cursor
			return nil
		})
		if status.Code(err) == codes.Unimplemented {
			return errors.New("the master is of an earlier release, which has no events: upgrade the masters")
		}
		return err
	})
}
