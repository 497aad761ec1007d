package minion

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// newsPause spaces out heartbeats that carry news. A short job ends before it sends any.
const newsPause = 200 * time.Millisecond

var errRejected = errors.New("the master rejects this node")

// link holds the stream to a master. Losing it does not disturb the worker.
type link struct {
	Daemon
	conn   *wire.Conn
	api    pb.MinionServiceClient
	agenda *agenda
	known  *knownMasters
}

func (l *link) run(ctx context.Context) error {
	complain, pause := l.complainer(), backoff{}
	for {
		if err := l.conn.Ready(ctx, func(failure error) error { complain(failure); return nil }); err != nil {
			return err
		}
		if !l.known.kept {
			l.conn.Spread(ctx) // or a fleet that was given one master would stay with it
		}
		began := time.Now()
		welcomed, err := l.session(ctx)
		l.keepMasters()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case status.Code(err) == codes.Unauthenticated:
			return fmt.Errorf("%w: %s", errRejected, status.Convert(err).Message())
		case welcomed:
			l.Log.Warn("lost the master", "error", status.Convert(err).Message())
			complain = l.complainer()
		default:
			complain(err)
		}
		if time.Since(began) > wire.MaxRedial || welcomed && transient(err) {
			pause = backoff{}
		}
		if err := pause.wait(ctx); err != nil {
			return err
		}
	}
}

func (l *link) session(ctx context.Context) (welcomed bool, err error) {
	var beating sync.WaitGroup
	defer beating.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, welcome, err := l.attach(ctx)
	if err != nil {
		return false, err
	}
	l.learn(welcome.Masters.GetAddresses())
	l.drift.Heard(welcome.Latest)
	l.Log.Info("connected", "id", l.ID, "master", l.conn.Master())
	beating.Go(func() { l.sendHeartbeats(stream, welcome.HeartbeatInterval.AsDuration()) })
	for err == nil {
		var response *pb.AttachResponse
		if response, err = stream.Recv(); response.GetMasters() != nil {
			l.learn(response.GetMasters().Addresses)
		} else if question := response.GetAskGrains(); question != nil {
			err = reply(stream, &pb.AttachRequest{Message: &pb.AttachRequest_Grains{Grains: l.answerGrains(question)}})
		} else if err == nil {
			err = l.accept(stream, response.GetOffer())
		}
	}
	return true, err
}

func (l *link) attach(ctx context.Context) (pb.MinionService_AttachClient, *pb.Welcome, error) {
	encoded, err := l.encodedGrains()
	if err != nil {
		l.Log.Error("cannot gather grains, so the master keeps the last ones", "error", err)
		encoded = nil
	}
	stream, err := l.api.Attach(ctx)
	if err != nil {
		return nil, nil, err
	}
	// After io.EOF, Recv has the reason.
	if err := stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: &pb.Hello{Grains: encoded}}}); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	response, err := stream.Recv()
	if err != nil {
		return nil, nil, err
	}
	if err := wire.CheckProtocol(response.GetWelcome().GetProtocol()); err != nil {
		return nil, nil, err
	}
	return &sharedStream{MinionService_AttachClient: stream}, response.GetWelcome(), nil
}

func (l *link) accept(stream pb.MinionService_AttachClient, offer *pb.Offer) error {
	if err := wire.CheckID("job", offer.GetJob()); err != nil {
		return err
	}
	if !offer.Ping {
		l.agenda.offer(offer.Job)
		return nil
	}
	return reply(stream, &pb.AttachRequest{Message: &pb.AttachRequest_Pong{Pong: offer.Job}})
}

// reply is not repeated. If it is lost so is the session, and the next one is asked again.
func reply(stream pb.MinionService_AttachClient, answer *pb.AttachRequest) error {
	if err := stream.Send(answer); !errors.Is(err, io.EOF) {
		return err
	}
	return nil // Recv has the reason
}

// sharedStream lets pongs and heartbeats go from different goroutines.
type sharedStream struct {
	pb.MinionService_AttachClient
	sending sync.Mutex
}

func (s *sharedStream) Send(request *pb.AttachRequest) error {
	s.sending.Lock()
	defer s.sending.Unlock()
	return s.MinionService_AttachClient.Send(request)
}

// sendHeartbeats is silent while the node is idle: gRPC's keepalive then tells a dead connection.
func (l *link) sendHeartbeats(stream pb.MinionService_AttachClient, interval time.Duration) {
	ticker := time.NewTicker(max(interval, 10*time.Millisecond))
	defer ticker.Stop()
	var answer, progress <-chan time.Time
	drift := driftSender{monitor: l.drift}
	for drift.send(stream); ; {
		select {
		case <-drift.news:
			drift.send(stream)
			continue
		case <-l.agenda.ended: // whoever sees the result may ask for the drift next, so the pause must not hold that back
			drift.listen()
			progress = nil // the next job may want it sooner
			continue
		case <-drift.rested:
			drift.listen()
			continue
		case <-stream.Context().Done():
			return
		case <-l.agenda.busy:
			if answer == nil {
				answer = time.After(newsPause)
			}
			continue
		case <-l.agenda.advanced:
			if progress == nil {
				progress = time.After(max(newsPause, time.Duration(l.agenda.pause.Load())))
			}
			continue
		case <-answer:
			answer = nil
		case <-progress:
			progress = nil
		case <-ticker.C:
		}
		if beat := l.agenda.heartbeat(); beat != nil {
			if stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Heartbeat{Heartbeat: beat}}) != nil {
				return // Recv fails too, and has the reason
			}
		}
	}
}
