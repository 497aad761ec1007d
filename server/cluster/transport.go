package cluster

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	storepb "kmaster/proto/kmaster/store/v1"
)

const (
	raftCallTimeout = 10 * time.Second
	raftChunk       = 32 << 10
)

// Network reaches the other masters.
type Network interface {
	// Conn returns a connection to a master if that master answers. Its calls fail once it no longer does.
	Conn(id string) (grpc.ClientConnInterface, bool)
	// Version returns the newest cluster version that a master has, or 0 if it does not answer.
	Version(id string) uint32
}

// Connect lets the store talk to the other masters.
func (s *Store) Connect(network Network) { s.network.Store(&network) }

// peer returns nil for a master that does not answer.
func (s *Store) peer(id string) storepb.PeerServiceClient {
	if network := s.network.Load(); network != nil {
		if conn, ok := (*network).Conn(id); ok {
			return storepb.NewPeerServiceClient(conn)
		}
	}
	return nil
}

// Answers reports whether a master is this one, or answered it within the last few seconds.
func (s *Store) Answers(id string) bool { return id == s.ID || s.peer(id) != nil }

// AnswersNow asks a master. A change of the voters needs that: one that counts on a master that has just died costs the quorum.
func (s *Store) AnswersNow(ctx context.Context, id string) bool {
	peer := s.peer(id)
	if peer == nil {
		return id == s.ID
	}
	ctx, cancel := context.WithTimeout(ctx, QuorumWait)
	defer cancel()
	_, err := peer.Term(ctx, &storepb.TermRequest{})
	return err == nil
}

func messageOf(err error) error { return errors.New(status.Convert(err).Message()) }

// transport keeps trying a master that is away. Left to itself, Raft would back off for up to ten seconds,
// and be that late to use a master that has come back.
type transport struct {
	*raft.NetworkTransport
	store *Store
}

func (s *Store) newTransport() transport {
	s.streams = &streamLayer{store: s, accepted: make(chan net.Conn), closed: make(chan struct{})}
	return transport{raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: s.streams, Logger: raftLogger(s.log), Timeout: raftCallTimeout,
		MaxPool: 3, MaxRPCsInFlight: 1, MsgpackUseNewTimeFormat: true,
	}), s}
}

func (t transport) AppendEntries(id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, response *raft.AppendEntriesResponse) error {
	for {
		err := t.NetworkTransport.AppendEntries(id, target, request, response)
		term := t.store.term.Load()
		if err == nil || term.leader != t.store.ID || term.term != request.Term || !t.store.IsMember(string(id)) || !pause(term.ctx) {
			return err
		}
	}
}

// RequestPreVote tries again, since a pooled connection may have broken unseen and a lost vote costs an election.
func (t transport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, request *raft.RequestPreVoteRequest, response *raft.RequestPreVoteResponse) (err error) {
	for range 4 {
		if err = t.NetworkTransport.RequestPreVote(id, target, request, response); err == nil {
			break
		}
	}
	return err
}

// streamLayer gives Raft connections that travel in gRPC streams.
type streamLayer struct {
	store    *Store
	accepted chan net.Conn
	closed   chan struct{}
}

type masterID string

func (masterID) Network() string  { return "kmaster" }
func (m masterID) String() string { return string(m) }

func (l *streamLayer) Addr() net.Addr { return masterID(l.store.ID) }

func (l *streamLayer) Close() error {
	close(l.closed)
	return nil
}

func (l *streamLayer) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *streamLayer) Dial(id raft.ServerAddress, _ time.Duration) (net.Conn, error) {
	peer := l.store.peer(string(id))
	if peer == nil {
		return nil, errors.New("the master does not answer")
	}
	ctx, cancel := context.WithCancel(l.store.life)
	stream, err := peer.Raft(ctx)
	if err != nil {
		cancel()
		return nil, err
	}
	ours, rafts := net.Pipe()
	go func() {
		defer cancel()
		bridge(ctx, ours, stream)
	}()
	return rafts, nil
}

// RaftStream is either end of a call of PeerService.Raft.
type RaftStream interface {
	Send(*storepb.RaftBytes) error
	Recv() (*storepb.RaftBytes, error)
}

// ServeRaft hands Raft a connection from another master, and returns when that is over or the master is removed.
func (s *Store) ServeRaft(ctx context.Context, from string, stream RaftStream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		defer cancel()
		_ = s.AwaitRemoval(ctx, from)
	}()
	ours, rafts := net.Pipe()
	select {
	case s.streams.accepted <- rafts:
		bridge(ctx, ours, stream)
	case <-ctx.Done():
	}
	return s.CheckMember(from)
}

// bridge copies both ways until either fails. The caller then ends the stream.
func bridge(ctx context.Context, pipe io.ReadWriteCloser, stream RaftStream) {
	defer pipe.Close()
	defer context.AfterFunc(ctx, func() { pipe.Close() })()
	go func() {
		defer pipe.Close()
		for {
			message, err := stream.Recv()
			if err == nil {
				_, err = pipe.Write(message.Data)
			}
			if err != nil {
				return
			}
		}
	}()
	for buffer := make([]byte, raftChunk); ; {
		n, err := pipe.Read(buffer)
		// gRPC may hold on to a message.
		if err != nil || stream.Send(&storepb.RaftBytes{Data: append([]byte(nil), buffer[:n]...)}) != nil {
			return
		}
	}
}
