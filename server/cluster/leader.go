package cluster

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"kmaster/internal/base/wait"
)

// leaderTerm is a time for which this master knows of one leader, or of none.
type leaderTerm struct {
	leader string
	term   uint64
	ctx    context.Context
	end    context.CancelCauseFunc
	// On the leader: the index of an entry of its own that it has applied, and so all earlier ones. Zero until then.
	barrier atomic.Uint64
}

func newLeaderTerm(life context.Context, leader string, term uint64) *leaderTerm {
	t := &leaderTerm{leader: leader, term: term}
	t.ctx, t.end = context.WithCancelCause(life)
	return t
}

func (t *leaderTerm) ours() bool { return t.barrier.Load() > 0 && t.ctx.Err() == nil }

// bound returns a context that ends with the leader term too.
func (t *leaderTerm) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.ctx, func() { cancel(context.Cause(t.ctx)) })
	return ctx, func() { stop(); cancel(nil) }
}

func (s *Store) followTerms() {
	events := make(chan raft.Observation, 1)
	s.raft.RegisterObserver(raft.NewObserver(events, false, nil))
	for {
		term := s.raft.CurrentTerm()
		_, leader := s.raft.LeaderWithID()
		if term != s.raft.CurrentTerm() {
			continue
		}
		if t := s.term.Load(); t.leader != string(leader) || t.term != term {
			s.begin(newLeaderTerm(s.life, string(leader), term))
		}
		select {
		case <-events:
		case <-s.life.Done():
			_ = s.raft.Shutdown().Error() // a halted master neither leads nor votes; this only waits
			return
		}
	}
}

func (s *Store) begin(t *leaderTerm) {
	s.term.Swap(t).end(raft.ErrLeadershipLost)
	if t.leader == s.ID {
		s.running.Go(func() { s.becomeLeader(t) })
	} else if t.leader != "" {
		s.led.Store(false)
	}
	if t.leader != "" && !s.Lone() {
		s.log.Info("a master leads", "id", t.leader, "address", s.Member(t.leader).GetAddress(), "term", t.term)
	}
	s.changed.raise()
}

func (s *Store) becomeLeader(t *leaderTerm) {
	for ok := true; ok; ok = pause(t.ctx) {
		if future, err := await(t.ctx, func() raft.Future { return s.raft.Barrier(0) }); err == nil {
			t.barrier.Store(future.(raft.IndexFuture).Index())
			s.led.Store(true)
			s.changed.raise()
			return
		}
	}
}

// pause waits before a retry, and reports whether ctx is still going.
func pause(ctx context.Context) bool { return wait.Sleep(ctx, 25*time.Millisecond) == nil }

// WhileLeading calls lead for each term that this master leads, once this master has applied all that came before.
// Its context ends with the term. WhileLeading returns when ctx ends or the store halts.
func (s *Store) WhileLeading(ctx context.Context, lead func(context.Context)) {
	var t *leaderTerm
	for ctx.Err() == nil && s.until(ctx, func() bool { t = s.term.Load(); return t.ours() }) == nil {
		leading, cancel := t.bound(ctx)
		lead(leading)
		<-leading.Done()
		cancel()
	}
}

// Leader returns the ID of the leader, or "" if this master knows of none.
func (s *Store) Leader() string { return s.term.Load().leader }

// InTouch reports whether this master leads, or has just heard from the leader.
func (s *Store) InTouch() bool {
	t := s.term.Load()
	if t.leader == "" || t.leader == s.ID {
		return t.ours()
	}
	return t.ctx.Err() == nil && time.Since(s.raft.LastContact()) < 2*heartbeatTimeout
}

// HandOver passes leadership to another master, if this one leads and a voter answers.
func (s *Store) HandOver() {
	t := s.term.Load()
	for _, m := range s.Staying(s.ID) {
		if t.leader != s.ID || !s.Answers(m.ID) {
			continue
		}
		_, _ = await(t.ctx, func() raft.Future { // the leader term tells whether it worked
			return s.raft.LeadershipTransferToServer(raft.ServerID(m.ID), raft.ServerAddress(m.ID))
		})
		if s.raft.State() != raft.Leader {
			// The successor may need this master's vote.
			ctx, cancel := context.WithTimeout(s.life, heartbeatTimeout)
			_ = s.until(ctx, func() bool { return s.Leader() != "" && s.Leader() != s.ID })
			cancel()
			s.log.Info("handed over leadership", "to", s.Leader())
			return
		}
	}
}
