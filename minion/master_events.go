package minion

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
)

// repairEventTimeout outlasts an election. It is short because jobs wait for a repair, which must work without masters.
const repairEventTimeout = 10 * time.Second

var errNoEvents = errors.New("the master is of an earlier release, which takes no events")

// eventSender implements state.EventSender.
type eventSender struct {
	conn    *wire.Conn
	job     string
	timeout time.Duration
	retry   func(context.Context, func() error) error
}

// events returns the sender of a job's events.
func (c *masterClient) events() state.EventSender {
	return &eventSender{conn: c.conn, job: c.job, timeout: masterTimeout, retry: c.call}
}

// repairEvents returns the sender for repairs of drift.
func repairEvents(conn *wire.Conn) state.EventSender {
	return &eventSender{conn: conn, timeout: repairEventTimeout, retry: func(ctx context.Context, call func() error) error {
		return retry(ctx, conn, call)
	}}
}

func (s *eventSender) Job() string { return s.job }

func (s *eventSender) Send(ctx context.Context, tag, data string) error {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	request := &pb.SendEventRequest{Request: rand.Uint64(), Tag: tag, Data: data, Job: s.job}
	err := s.retry(ctx, func() error {
		_, err := pb.NewEventServiceClient(s.conn).SendEvent(ctx, request)
		if status.Code(err) == codes.Unimplemented {
			return errNoEvents
		}
		return err
	})
	if transient(err) {
		return fmt.Errorf("no master has confirmed the event: %w", wire.Plain(err))
	}
	return wire.Plain(err)
}
