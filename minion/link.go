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
	"kmaster/minion/drift"
	pb "kmaster/proto/kmaster/v1"
)

var errRejected = errors.New("the master rejects this node")

// link holds the stream to a master. Losing it does not disturb the worker.
type link struct {
	Daemon
	conn  *wire.Conn
	api   pb.MinionServiceClient
	queue *queue
	drift *drift.Monitor
	known *knownMasters

	credentials *identity
}

func (l *link) run(ctx context.Context) error {
	logOutage, pause := l.outageLogger(), backoff{}
	for {
		if err := l.conn.Ready(ctx, func(failure error) error { logOutage(failure); return nil }); err != nil {
			return err
		}
		if !l.known.hasConnected {
			l.conn.Spread(ctx) // or a fleet that was given one master would stay with it
		}
		began := time.Now()
		welcomed, err := l.session(ctx)
		l.saveMasters()
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case status.Code(err) == codes.Unauthenticated:
			return fmt.Errorf("%w: %s", errRejected, status.Convert(err).Message())
		case welcomed:
			l.Log.Warn("lost the master", "error", status.Convert(err).Message())
			logOutage = l.outageLogger()
		default:
			logOutage(err)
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
	var beside sync.WaitGroup
	defer beside.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	encoded, err := l.encodedGrains()
	if err != nil {
		l.Log.Error("cannot gather grains, so the master keeps the last ones", "error", err)
		encoded = nil
	}
	stream, welcome, err := l.attach(ctx, encoded)
	if err != nil {
		return false, err
	}
	l.learn(welcome.Masters.GetAddresses())
	l.drift.SetLatestApply(welcome.Latest)
	l.Log.Info("connected", "id", l.ID, "master", l.conn.Master())
	beside.Go(func() { l.sendHeartbeats(stream, welcome.HeartbeatInterval.AsDuration()) })
	calls := newUnclaimedCalls(l.Daemon, stream, encoded)
	for err == nil {
		var response *pb.AttachResponse
		response, err = stream.Recv()
		switch {
		case err != nil:
		case response.GetMasters() != nil:
			l.learn(response.GetMasters().Addresses)
		case response.GetReplaceKey() != nil:
			beside.Go(func() { l.replaceKey(ctx, response.GetReplaceKey()) })
		case response.GetAskGrains() != nil:
			err = reply(stream, &pb.AttachRequest{Message: &pb.AttachRequest_Grains{Grains: l.answerGrains(response.GetAskGrains())}})
		case response.GetOffer().GetCall() != nil:
			go calls.answer(response.GetOffer().Job, response.GetOffer().Call)
		default:
			err = l.accept(stream, response.GetOffer())
		}
	}
	return true, err
}

func (l *link) attach(ctx context.Context, grains []byte) (pb.MinionService_AttachClient, *pb.Welcome, error) {
	stream, err := l.api.Attach(ctx)
	if err != nil {
		return nil, nil, err
	}
	// After io.EOF, Recv has the reason.
	if err := stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Hello{Hello: l.hello(grains)}}); err != nil && !errors.Is(err, io.EOF) {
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
	if offer.Ping {
		return ping(stream, offer.Job)
	}
	l.queue.offer(offer.Job)
	return nil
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
