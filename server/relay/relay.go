// Package relay joins the stream of a node that runs a copy to one of its user's, at whichever master that is.
// A file passes through one piece at a time, and none of it is stored.
package relay

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/transfer"
	"kmaster/internal/base/wait"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
)

// userWait is how long a node waits for a user who has no stream at any master. It outlasts a change of master.
const userWait = 15 * time.Second

var (
	errBusy    = status.Error(codes.ResourceExhausted, "the user's streams are all in use")
	errNotHere = status.Error(codes.NotFound, "the user has no stream at this master")
	errNoUser  = errors.New("the `kmaster copy` that started this job has ended, or cannot reach a master")
)

// Relay is one master's share of the transfers. It is safe for concurrent use.
type Relay struct {
	Store *cluster.Store
	Peers *peers.Pool

	mu   sync.Mutex
	jobs map[string]*userStreams
}

// userStreams is the streams that a job's user has at this master.
type userStreams struct {
	open     int
	arrivals chan arrival // those that have no node yet receive from it
}

// arrival is a node's stream, which the user's stream that takes it then drives.
type arrival struct {
	node   string
	stream transfer.Stream
	ended  chan struct{}
}

// Serve holds a user's stream until a node has come for it, and then until their transfer ends.
func (r *Relay) Serve(ctx context.Context, job string, user transfer.Stream) error {
	arrivals, leave := r.enter(job)
	defer leave()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case node := <-arrivals:
		defer close(node.ended)
		pairing := transfer.Pairing(job, node.node)
		if err := user.Send(pairing); err != nil {
			return err
		}
		if err := node.stream.Send(pairing); err == nil {
			join(ctx, user, node.stream)
		}
		return nil
	}
}

func (r *Relay) enter(job string) (arrivals <-chan arrival, leave func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.jobs == nil {
		r.jobs = map[string]*userStreams{}
	}
	streams := r.jobs[job]
	if streams == nil {
		streams = &userStreams{arrivals: make(chan arrival)}
		r.jobs[job] = streams
	}
	streams.open++
	return streams.arrivals, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		streams.open--
		if streams.open == 0 {
			delete(r.jobs, job)
		}
	}
}

// Transfer holds a node's stream until one of the user's is free at some master, and then until their transfer ends.
// It asks again and again, since nodes that waited at another master would use up the calls between the two.
func (r *Relay) Transfer(ctx context.Context, job, node string, stream transfer.Stream) error {
	for seen, pause := time.Now(), (wait.Backoff{Max: time.Second}); ; {
		switch code := r.tryEachMaster(ctx, job, node, stream); {
		case code == codes.OK:
			return nil
		case code == codes.ResourceExhausted:
			seen = time.Now()
		case time.Since(seen) > userWait:
			return errNoUser
		}
		if err := pause.Wait(ctx); err != nil {
			return err
		}
	}
}

// tryEachMaster returns OK after a transfer, and ResourceExhausted if the user is there but busy.
func (r *Relay) tryEachMaster(ctx context.Context, job, node string, stream transfer.Stream) codes.Code {
	best := status.Code(r.TransferHere(ctx, job, node, stream))
	for _, member := range r.Store.Roster().GetMembers() {
		if conn, answers := r.Peers.Conn(member.Id); answers && best != codes.OK {
			if code := status.Code(transferAt(ctx, pb.NewCopyServiceClient(conn), job, node, stream)); code == codes.OK || code == codes.ResourceExhausted {
				best = code
			}
		}
	}
	return best
}

// TransferHere is Transfer for the user's streams at this master, and does not wait for one.
func (r *Relay) TransferHere(ctx context.Context, job, node string, stream transfer.Stream) error {
	r.mu.Lock()
	streams := r.jobs[job]
	r.mu.Unlock()
	if streams == nil {
		return errNotHere
	}
	ended := make(chan struct{})
	select {
	case streams.arrivals <- arrival{node, stream, ended}:
	default:
		return errBusy
	}
	select {
	case <-ended:
	case <-ctx.Done():
	}
	return nil
}

func transferAt(ctx context.Context, master pb.CopyServiceClient, job, node string, stream transfer.Stream) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	onward, err := master.Relay(ctx)
	if err != nil {
		return err
	}
	if _, err := transfer.Pair(onward, job, node); err != nil {
		return err
	}
	if err := stream.Send(transfer.Pairing(job, node)); err == nil {
		join(ctx, stream, onward)
	}
	return nil
}

// join passes pieces both ways until either stream ends. The callers' return ends the other. Each end finds out for
// itself whether the file was whole.
func join(ctx context.Context, a, b transfer.Stream) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	pass := func(from, to transfer.Stream) {
		defer stop()
		for {
			piece, err := from.Recv()
			if err != nil || len(piece.GetData()) > transfer.PieceSize || ctx.Err() != nil || to.Send(piece) != nil {
				return
			}
		}
	}
	go pass(a, b)
	go pass(b, a)
	<-ctx.Done()
}
