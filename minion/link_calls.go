package minion

import (
	"context"
	"errors"
	"sync"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/call"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// maxUnclaimedCalls is how many calls a session answers at once. Others wait.
	maxUnclaimedCalls = 8
	// slowCall is when a node says that it is at work, well before the master gives up on an answer.
	slowCall = time.Second
)

// unclaimedCalls answers the calls that only read and need no tree. As with a ping there is no claim and no record, and
// no wait for the worker. If the session ends first, the next one is offered the call again.
type unclaimedCalls struct {
	Daemon
	stream pb.MinionService_AttachClient
	grains func() (*value.Dict, error) // as they were gathered for the session; nil if that failed
	slots  chan struct{}
}

func newUnclaimedCalls(d Daemon, stream pb.MinionService_AttachClient, grains []byte) *unclaimedCalls {
	u := &unclaimedCalls{Daemon: d, stream: stream, slots: make(chan struct{}, maxUnclaimedCalls)}
	if grains != nil {
		u.grains = sync.OnceValues(func() (*value.Dict, error) { return wire.DecodeGrains(grains) })
	}
	return u
}

// answer returns once the answer is sent, or the session has ended.
func (u *unclaimedCalls) answer(job string, assignment *pb.CallAssignment) {
	ctx := u.stream.Context()
	send := func(result *pb.Result) {
		_ = reply(u.stream, &pb.AttachRequest{Message: &pb.AttachRequest_Answer{Answer: &pb.CallAnswer{Job: job, Result: result}}}) // Recv has the reason
	}
	defer time.AfterFunc(slowCall, func() { send(nil) }).Stop()
	select {
	case u.slots <- struct{}{}:
		defer func() { <-u.slots }()
	case <-ctx.Done():
		return
	}
	if node := u.run(ctx, assignment); ctx.Err() == nil {
		send(wire.EncodeResult(node))
	}
}

func (u *unclaimedCalls) run(ctx context.Context, assignment *pb.CallAssignment) report.Node {
	if asked := assignment.GetCall(); !asked.GetReadsOnly() || !asked.GetWithoutTree() {
		return failed(ctx, errors.New("nothing was run, because this call needs a claim"))
	}
	function, err := functionOf(assignment.Call)
	if err != nil {
		return failed(ctx, err)
	}
	found, err := u.grainsFor(function)
	if err != nil {
		return failed(ctx, err)
	}
	return function.Run(ctx, u.jobWithoutTree(assignment, found))
}

// grainsFor gathers the grains anew only for a function that answers from them. That costs more than most calls do.
func (u *unclaimedCalls) grainsFor(function *call.Call) (*value.Dict, error) {
	if u.grains == nil || function.Effect == funcs.Pure && !function.IgnoresGrains {
		return u.loadGrains()
	}
	shared, err := u.grains()
	return shared.Copy(), err // a function that only reads changes none of the values
}
