package cluster

import (
	"context"
	"sync"

	storepb "kmaster/proto/kmaster/store/v1"
)

// rounds lets concurrent callers share a read barrier. A caller joins only one that has yet to start.
type rounds struct {
	mu      sync.Mutex
	next    *round
	running bool
}

type round struct {
	done chan struct{}
	err  error
}

func (q *rounds) join(barrier func() error) *round {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		q.next = &round{done: make(chan struct{})}
	}
	if !q.running {
		q.running = true
		go func() {
			for r := q.take(); r != nil; r = q.take() {
				r.err = barrier()
				close(r.done)
				if r.err != nil {
					q.fail(r.err)
				}
			}
		}()
	}
	return q.next
}

func (q *rounds) take() *round {
	q.mu.Lock()
	defer q.mu.Unlock()
	r := q.next
	q.next, q.running = nil, r != nil
	return r
}

// fail spares those who came during a barrier that failed a second wait.
func (q *rounds) fail(err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next != nil {
		q.next.err = err
		close(q.next.done)
		q.next = nil
	}
}

// Sync returns once this master has applied all that was committed before the call. It writes nothing.
func (s *Store) Sync(ctx context.Context) error {
	if s.led.Load() && s.alone() && s.Err() == nil {
		return nil
	}
	r := s.rounds.join(s.barrier)
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) barrier() error {
	_, err := s.askLeader(func(t *leaderTerm) (*storepb.Verdict, error) {
		ctx, cancel := context.WithTimeout(t.ctx, QuorumWait)
		defer cancel()
		if t.leader == s.ID {
			return s.ReadIndex(ctx), nil
		}
		if peer := s.peer(t.leader); peer != nil {
			if verdict, err := peer.ReadIndex(ctx, &storepb.ReadIndexRequest{}); err == nil {
				return verdict, nil
			}
		}
		return notLeading(), nil
	})
	return err
}

// ReadIndex returns the entry that a master must have applied to be up to date, if this master leads.
func (s *Store) ReadIndex(ctx context.Context) *storepb.Verdict {
	t := s.term.Load()
	if !t.ours() {
		return notLeading()
	}
	index := s.raft.CommitIndex()
	if index <= t.barrier.Load() {
		index = s.machine.applied.Load() // the entries that open a term never reach a state machine
	}
	if !s.confirm(ctx, t) {
		return notLeading()
	}
	return &storepb.Verdict{Index: index}
}

// confirm asks a quorum whether the leader term goes on. Raft's own VerifyLeader will not do: it counts masters that have
// no vote, and answers that were on their way before the question.
func (s *Store) confirm(ctx context.Context, t *leaderTerm) bool {
	ctx, cancel := t.bound(ctx)
	defer cancel()
	voters := s.voters()
	answers := make(chan bool, len(voters))
	for _, id := range voters {
		go func() {
			if id == s.ID {
				answers <- s.Term() == t.term
			} else if peer := s.peer(id); peer == nil {
				answers <- false
			} else {
				response, err := peer.Term(ctx, &storepb.TermRequest{})
				answers <- err == nil && response.Term <= t.term
			}
		}()
	}
	agreed := 0
	for range voters {
		if <-answers {
			agreed++
			if agreed > len(voters)/2 {
				return s.Term() == t.term
			}
		}
	}
	return false
}

// Term is the newest Raft term that this master knows of.
func (s *Store) Term() uint64 { return s.raft.CurrentTerm() }
