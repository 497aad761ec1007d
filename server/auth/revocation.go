package auth

import (
	"cmp"
	"context"
	"time"

	"kmaster/internal/api/pki"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// guardedStream is an open stream that ends when its caller is removed, or gets other rights.
type guardedStream struct {
	grpc.ServerStream
	who     principal
	issuing uint32 // the generation of the CA that issued when the stream was opened
	ctx     context.Context
	cancel  context.CancelCauseFunc
}

func (s *guardedStream) Context() context.Context { return s.ctx }

// revoked returns why the stream was taken from its caller, or nil.
func (s *guardedStream) revoked() error {
	cause := context.Cause(s.ctx)
	if _, ours := status.FromError(cause); ours {
		return cause
	}
	return nil
}

func (s *guardedStream) SendMsg(message any) error {
	if err := s.revoked(); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}

func (s *guardedStream) RecvMsg(message any) error {
	err := s.ServerStream.RecvMsg(message)
	return cmp.Or(s.revoked(), err)
}

// untilRevoked runs the handler of a stream for as long as its caller stays what it was.
func (g *Guard) untilRevoked(stream grpc.ServerStream, who principal, handle func(grpc.ServerStream) error) error {
	if who.Name == "" { // the method is open to anyone
		return handle(stream)
	}
	s := &guardedStream{ServerStream: stream, who: who, issuing: g.CAs().Issuer.Generation}
	s.ctx, s.cancel = context.WithCancelCause(context.WithValue(stream.Context(), principalKey{}, who))
	defer s.cancel(nil)
	g.streams.Store(s, nil)
	defer g.streams.Delete(s)
	g.review(s)
	if s.revoked() != nil { // just before it was listed
		return s.revoked()
	}
	err := handle(s)
	return cmp.Or(s.revoked(), err)
}

// review ends a stream whose caller has been removed, or has other rights.
func (g *Guard) review(s *guardedStream) {
	if s.ctx.Err() != nil {
		return
	}
	now, err := g.authenticate(s.ctx)
	if err == nil && !proto.Equal(now.user.GetUser().GetRights(), s.who.user.GetUser().GetRights()) {
		err = status.Error(codes.Unavailable, "the caller's rights have changed") // it calls again, and is judged by the new ones
	}
	if issuing := g.CAs().Issuer.Generation; err == nil && s.who.Role == pki.User && max(s.issuing, Issuer(s.ctx).Generation) < issuing {
		err = reconnect(s.ctx, "the cluster has a new CA") // a command that runs for long gets its chance to move
	}
	if err == nil {
		return
	}
	s.cancel(err)
	// Only closing the connection frees a handler that is waiting for its caller to send or to read.
	time.AfterFunc(closeDelay, func() {
		if _, listed := g.streams.Load(s); listed {
			HangUp(s.ctx)
		}
	})
}

// ReviewStreams must be called after each change of nodes, users, masters and CAs.
func (g *Guard) ReviewStreams() {
	for s := range g.streams.Range {
		g.review(s.(*guardedStream))
	}
}

// Recheck returns an error if the caller of an open stream has been removed meanwhile.
func (g *Guard) Recheck(ctx context.Context) error {
	_, err := g.authenticate(ctx)
	return err
}
