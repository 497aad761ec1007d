package minion

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"kmaster/internal/base/wait"
	"kmaster/minion/drift"
	pb "kmaster/proto/kmaster/v1"
)

type countingStream struct {
	pb.MinionService_AttachClient
	ctx   context.Context
	beats atomic.Int32
}

func (s *countingStream) Context() context.Context { return s.ctx }

func (s *countingStream) Send(request *pb.AttachRequest) error {
	if request.GetHeartbeat() != nil {
		s.beats.Add(1)
	}
	return nil
}

func TestOnlyProgressWaitsForThePauseThatTheMasterAsksFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const interval, pause = time.Minute, 10 * time.Second
		q, stream := newQueue(), &countingStream{ctx: t.Context()}
		l := &link{drift: &drift.Monitor{}, queue: q}
		go l.sendHeartbeats(stream, interval)
		expect := func(what string, within time.Duration, want int32) {
			t.Helper()
			time.Sleep(within)
			synctest.Wait()
			if got := stream.beats.Swap(0); got != want {
				t.Errorf("%s: %d heartbeats, want %d", what, got, want)
			}
		}

		q.setCurrent(&pb.Heartbeat{Job: "large"})
		q.pause.Store(int64(pause))
		q.progress(1, 3, "a")
		expect("progress, within the pause", time.Second, 0)
		q.offer("small")
		expect("an offer that has to wait", time.Second, 1)
		expect("progress, after the pause", pause, 1)

		q.progress(2, 3, "b")
		expect("more progress", time.Second, 0)
		wait.Signal(q.ended)
		synctest.Wait()
		q.next()
		q.pause.Store(0)
		q.progress(1, 2, "c")
		expect("progress of the next job", time.Second, 1)

		q.pause.Store(int64(time.Hour))
		q.progress(2, 2, "d")
		expect("a regular heartbeat", interval, 1)
	})
}
