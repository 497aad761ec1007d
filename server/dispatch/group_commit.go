package dispatch

import (
	"context"
	"time"

	"kmaster/server/cluster"
)

const (
	// A group stays well below the size at which a Raft entry delays heartbeats.
	maxGroup = 512
	// A commit costs the master more than all else that it does for a node, so a large job's nodes wait for each other.
	lingerPerNode = 250 * time.Microsecond
	longestLinger = 250 * time.Millisecond
)

// groupCommitter commits together whatever arrived during the last commit, or while the first item lingered.
type groupCommitter[T any] struct {
	requests chan request[T]
	stopped  chan struct{}
	commit   func(context.Context, []T) error
	expected func(T) int // how many items may soon come with one, itself included
}

type request[T any] struct {
	item T
	done chan error
}

func newGroupCommitter[T any](commit func(context.Context, []T) error) *groupCommitter[T] {
	return &groupCommitter[T]{requests: make(chan request[T]), stopped: make(chan struct{}), commit: commit, expected: func(T) int { return 1 }}
}

// add returns when the item's group has been committed.
func (c *groupCommitter[T]) add(ctx context.Context, item T) error {
	r := request[T]{item, make(chan error, 1)}
	select {
	case c.requests <- r:
		return <-r.done
	case <-c.stopped:
		return cluster.ErrNotCommitted
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *groupCommitter[T]) run(ctx context.Context) {
	defer close(c.stopped)
	for {
		select {
		case first := <-c.requests:
			group := c.gather(first)
			items := make([]T, len(group))
			for i, r := range group {
				items[i] = r.item
			}
			err := c.commit(ctx, items)
			for _, r := range group {
				r.done <- err
			}
		case <-ctx.Done():
			return
		}
	}
}

func (c *groupCommitter[T]) gather(first request[T]) []request[T] {
	group, expected := []request[T]{first}, c.expected(first.item)
	due := time.After(min(time.Duration(expected-1)*lingerPerNode, longestLinger))
	for lingering := true; lingering && len(group) < min(expected, maxGroup); {
		select {
		case r := <-c.requests:
			group = append(group, r)
		case <-due:
			lingering = false
		}
	}
	for len(group) < maxGroup {
		select {
		case r := <-c.requests:
			group = append(group, r)
		default:
			return group
		}
	}
	return group
}
