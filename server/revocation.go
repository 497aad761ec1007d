package server

import (
	"cmp"
	"context"
	"sync"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
)

// guardedStream is an open stream that ends when its caller is removed, or gets other rights.
type guardedStream struct {
	grpc.ServerStream
	who    principal
	ctx    context.Context
	cancel context.CancelCauseFunc

	disclosure disclosure
}

func (g *guardedStream) Context() context.Context { return g.ctx }

// revoked returns why the stream was taken from its caller, or nil.
func (g *guardedStream) revoked() error {
	cause := context.Cause(g.ctx)
	if _, ours := status.FromError(cause); ours {
		return cause
	}
	return nil
}

func (g *guardedStream) SendMsg(message any) error {
	if err := g.revoked(); err != nil {
		return err
	}
	message, err := g.disclosure.filter(g.ctx, message)
	if err != nil {
		return err
	}
	return g.ServerStream.SendMsg(message)
}

func (g *guardedStream) RecvMsg(message any) error {
	err := g.ServerStream.RecvMsg(message)
	return cmp.Or(g.revoked(), err)
}

// whileEntitled runs the handler of a stream for as long as its caller stays what it was.
func (s *Server) whileEntitled(stream grpc.ServerStream, who principal, handle func(grpc.ServerStream) error) error {
	if who.Name == "" { // the method is open to anyone
		return handle(stream)
	}
	g := &guardedStream{ServerStream: stream, who: who, disclosure: disclosure{who: who}}
	g.ctx, g.cancel = context.WithCancelCause(context.WithValue(stream.Context(), principalKey{}, who))
	defer g.cancel(nil)
	s.streams.Store(g, nil)
	defer s.streams.Delete(g)
	s.review(g)
	if g.revoked() != nil { // just before it was listed
		return g.revoked()
	}
	err := handle(g)
	return cmp.Or(g.revoked(), err)
}

func (s *Server) review(g *guardedStream) {
	if g.ctx.Err() != nil {
		return
	}
	now, err := s.authenticate(g.ctx)
	if err == nil && !proto.Equal(now.user.GetUser().GetRights(), g.who.user.GetUser().GetRights()) {
		err = status.Error(codes.Unavailable, "the caller's rights have changed") // it calls again, and is judged by the new ones
	}
	if err == nil {
		return
	}
	g.cancel(toStatus(err))
	// Only closing the connection frees a handler that is waiting for its caller to send or to read.
	time.AfterFunc(lastWords, func() {
		if _, open := s.streams.Load(g); open {
			sessionOf(g.ctx).hangUp()
		}
	})
}

// followAccess acts on each change of nodes, users and masters, until ctx ends.
func (s *Server) followAccess(ctx context.Context, file *adminFile) {
	var watching sync.WaitGroup
	defer watching.Wait()
	roster := make(chan struct{})
	watching.Go(func() {
		s.store.WatchRoster(ctx, func(*storepb.Roster) {
			select {
			case roster <- struct{}{}:
			case <-ctx.Done():
			}
		})
	})
	ticker := time.NewTicker(min(time.Minute, time.Until(s.authority.Expiry())/10))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.store.AccessChanged():
		case <-roster:
		case <-ticker.C:
		}
		for g := range s.streams.Range {
			s.review(g.(*guardedStream))
		}
		if err := s.refreshAdminFile(file); err != nil {
			s.log.Error("cannot rewrite admin.yaml", "error", err)
		}
	}
}
