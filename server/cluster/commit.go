package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

const (
	// QuorumWait is how long a call waits for a quorum. It outlasts an election.
	QuorumWait = 3 * time.Second
	// catchUpWait is how long a call waits for a master that lags behind its leader.
	catchUpWait = 10 * time.Second
	// touchInterval is how often such a call checks that there is still hope.
	touchInterval = 100 * time.Millisecond
)

// ErrNotCommitted means that Raft gave no answer. The command may still take effect, and is safe to repeat.
var ErrNotCommitted = errors.New("the master could not commit to its Raft log")

// ErrNoQuorum is an ErrNotCommitted after which the command has certainly not been proposed.
var ErrNoQuorum error = noQuorum{}

var errWithdrawn = fmt.Errorf("%w: it is stopping", ErrNotCommitted)

type noQuorum struct{}

func (noQuorum) Error() string { return "the masters have no quorum" }
func (noQuorum) Unwrap() error { return ErrNotCommitted }

func notLeading() *storepb.Verdict { return &storepb.Verdict{NotLeading: true} }

// Commit makes a command durable on a quorum, and returns once this master has applied it. The leader stamps it with
// the time. Its error is a Refusal or ErrNotCommitted.
func (s *Store) Commit(command *storepb.Command) error {
	defer s.commits.since(time.Now())
	command, err := s.inClusterVersion(command)
	if err != nil {
		return err
	}
	err = s.commitOnce(command)
	if wire.CodeOf(err) == wire.SealKeyChanged { // and this master has caught up with that
		err = s.commitOnce(command)
	}
	return err
}

// BeforeCommit names a function that may change each command of this master, or refuse it, before it is proposed.
func (s *Store) BeforeCommit(prepare func(*storepb.Command) error) { s.prepare.Store(&prepare) }

func (s *Store) commitOnce(command *storepb.Command) error {
	if prepare := s.prepare.Load(); prepare != nil {
		if err := (*prepare)(command); err != nil {
			return fsm.Refusal(err.Error())
		}
	}
	verdict, err := s.askLeader(func(t *leaderTerm) (*storepb.Verdict, error) {
		if t.leader == s.ID {
			return s.propose(t.ctx, command)
		}
		peer := s.peer(t.leader)
		if peer == nil {
			return notLeading(), nil
		}
		verdict, err := peer.Propose(t.ctx, &storepb.ProposeRequest{Command: command})
		if err != nil {
			return nil, fmt.Errorf("%w: lost touch with the leader: %w", ErrNotCommitted, messageOf(err))
		}
		return verdict, nil
	})
	if err == nil && verdict.Refusal != "" {
		return wire.WithCode(verdict.RefusalCode, fsm.Refusal(verdict.Refusal))
	}
	return err
}

// askLeader repeats a request until a leader takes it, and then catches up with the verdict.
func (s *Store) askLeader(ask func(*leaderTerm) (*storepb.Verdict, error)) (*storepb.Verdict, error) {
	for deadline := time.Now().Add(QuorumWait); s.Err() == nil; pause(s.life) {
		if t := s.term.Load(); t.leader != "" {
			verdict, err := ask(t)
			if err != nil {
				return nil, err
			}
			if !verdict.NotLeading {
				return verdict, s.catchUp(verdict.Index)
			}
		}
		if s.withdrawn.Load() {
			return nil, errWithdrawn
		}
		if time.Now().After(deadline) {
			return nil, s.lackOfQuorum()
		}
	}
	return nil, fmt.Errorf("%w: %w", ErrNotCommitted, s.Err())
}

func (s *Store) catchUp(index uint64) error {
	applied := func() bool { return s.machine.applied.Load() >= index }
	if applied() {
		return nil
	}
	for began := time.Now(); ; {
		ctx, cancel := context.WithTimeout(s.life, touchInterval)
		err := s.until(ctx, applied)
		cancel()
		switch waited := time.Since(began); {
		case err == nil:
			return nil
		case s.Err() != nil:
			return fmt.Errorf("%w: %w", ErrNotCommitted, s.Err())
		case s.withdrawn.Load():
			return errWithdrawn
		case waited > QuorumWait && !s.InTouch():
			return fmt.Errorf("%w: it has lost touch with the leader", ErrNotCommitted)
		case waited > catchUpWait:
			return fmt.Errorf("%w: it lags behind the leader", ErrNotCommitted)
		}
	}
}

// Withdraw says that the other masters can no longer reach this one, so that no call waits for what they would send.
func (s *Store) Withdraw() { s.withdrawn.Store(true) }

func (s *Store) lackOfQuorum() error {
	voters, answering := s.voters(), 0
	for _, id := range voters {
		if s.Answers(id) {
			answering++
		}
	}
	switch {
	case len(voters) == 0:
		return fmt.Errorf("%w: this master is joining, and has yet to hear from a leader", ErrNoQuorum)
	case answering > len(voters)/2:
		return s.disk.explain(fmt.Errorf("%w: %d of %d masters answer, but none leads yet", ErrNoQuorum, answering, len(voters)))
	}
	return fmt.Errorf("%w: %d of %d masters answer, and %d must; see `kmaster masters list`", ErrNoQuorum, answering, len(voters), len(voters)/2+1)
}

// Propose commits another master's command if this one leads.
func (s *Store) Propose(ctx context.Context, command *storepb.Command) (*storepb.Verdict, error) {
	if err := checkReadable(command); err != nil {
		return nil, err
	}
	return s.propose(ctx, command)
}

func (s *Store) propose(ctx context.Context, command *storepb.Command) (*storepb.Verdict, error) {
	t := s.term.Load()
	if !t.ours() {
		return notLeading(), nil
	}
	command.Time = timestamppb.Now()
	entry, err := proto.Marshal(command)
	if err != nil {
		return nil, err
	}
	ctx, cancel := t.bound(ctx)
	defer cancel()
	future, err := await(ctx, func() raft.ApplyFuture { return s.raft.Apply(entry, 0) })
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
		return notLeading(), nil
	}
	if err == nil {
		err, _ = future.Response().(error)
		if s.machine.err() == nil {
			verdict := &storepb.Verdict{Index: future.Index()}
			if err != nil {
				verdict.Refusal, verdict.RefusalCode = err.Error(), wire.CodeOf(err)
			}
			return verdict, nil
		}
		err = s.machine.err()
	}
	return nil, s.disk.explain(fmt.Errorf("%w: %w", ErrNotCommitted, err))
}
