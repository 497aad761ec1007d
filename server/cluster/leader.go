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
	r := &leaderTerm{leader: leader, term: term}
	r.ctx, r.end = context.WithCancelCause(life)
	return r
}

func (r *leaderTerm) ours() bool { return r.barrier.Load() > 0 && r.ctx.Err() == nil }

// bound returns a context that ends with the reign too.
func (r *leaderTerm) bound(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(r.ctx, func() { cancel(context.Cause(r.ctx)) })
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
		if r := s.term.Load(); r.leader != string(leader) || r.term != term {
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

func (s *Store) begin(r *leaderTerm) {
	s.term.Swap(r).end(raft.ErrLeadershipLost)
	if r.leader == s.ID {
		s.running.Go(func() { s.becomeLeader(r) })
	} else if r.leader != "" {
		s.led.Store(false)
	}
	if r.leader != "" && !s.Lone() {
		s.log.Info("a master leads", "id", r.leader, "address", s.Member(r.leader).GetAddress(), "term", r.term)
	}
	s.changed.raise()
}

func (s *Store) becomeLeader(r *leaderTerm) {
	for ok := true; ok; ok = pause(r.ctx) {
		if future, err := await(r.ctx, func() raft.Future { return s.raft.Barrier(0) }); err == nil {
			r.barrier.Store(future.(raft.IndexFuture).Index())
			s.led.Store(true)
			s.changed.raise()
			return
		}
	}
}

// pause waits before a retry, and reports whether ctx is still going.
func pause(ctx context.Context) bool { return wait.Sleep(ctx, 25*time.Millisecond) == nil }

// WhileLeading calls lead for each spell of leadership, once this master has applied all that came before.
// Its context ends with the spell. WhileLeading returns when ctx ends or the store halts.
func (s *Store) WhileLeading(ctx context.Context, lead func(context.Context)) {
	var r *leaderTerm
	for ctx.Err() == nil && s.until(ctx, func() bool { r = s.term.Load(); return r.ours() }) == nil {
		spell, cancel := r.bound(ctx)
		lead(spell)
		<-spell.Done()
		cancel()
	}
}

// Leader returns the ID of the leader, or "" if this master knows of none.
func (s *Store) Leader() string { return s.term.Load().leader }

// InTouch reports whether this master leads, or has just heard from the leader.
func (s *Store) InTouch() bool {
	r := s.term.Load()
	if r.leader == "" || r.leader == s.ID {
		return r.ours()
	}
	return r.ctx.Err() == nil && time.Since(s.raft.LastContact()) < 2*heartbeatTimeout
}

// HandOver passes leadership to another master, if this one leads and a voter answers.
func (s *Store) HandOver() {
	r := s.term.Load()
	for _, m := range s.Staying(s.ID) {
		if r.leader != s.ID || !s.Answers(m.ID) {
			continue
		}
		_, _ = await(r.ctx, func() raft.Future { // the reign tells whether it worked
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
