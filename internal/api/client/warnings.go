package client

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"kmaster/internal/api/wire"
)

// warningConn passes on the warnings that come with answers, each once.
type warningConn struct {
	*wire.Conn
	warn func(string) // may be nil
	told sync.Map
}

func (c *warningConn) tell(header metadata.MD) {
	for _, text := range header.Get(wire.WarningsHeader) {
		if _, before := c.told.LoadOrStore(text, true); !before && c.warn != nil {
			c.warn(text)
		}
	}
}

func (c *warningConn) Invoke(ctx context.Context, method string, request, response any, options ...grpc.CallOption) error {
	var header metadata.MD
	err := c.Conn.Invoke(ctx, method, request, response, append([]grpc.CallOption{grpc.Header(&header)}, options...)...)
	c.tell(header)
	return err
}

func (c *warningConn) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, options ...grpc.CallOption) (grpc.ClientStream, error) {
	stream, err := c.Conn.NewStream(ctx, desc, method, options...)
	if err != nil {
		return nil, err
	}
	return &warningStream{ClientStream: stream, conn: c}, nil
}

type warningStream struct {
	grpc.ClientStream
	conn  *warningConn
	first sync.Once
}

func (s *warningStream) RecvMsg(message any) error {
	err := s.ClientStream.RecvMsg(message)
	s.first.Do(func() {
		header, _ := s.Header() // a stream that failed early has none
		s.conn.tell(header)
	})
	return err
}
