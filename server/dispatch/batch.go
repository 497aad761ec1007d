package dispatch

import (
	"context"
	"time"

	"kmaster/server/cluster"
)

const (
	// A batch stays well below the size at which a Raft entry delays heartbeats.
	maxBatch = 512
	// A commit costs the master more than all else that it does for a node, so a large job's nodes wait for each other.
	lingerPerNode = 250 * time.Microsecond
	longestLinger = 250 * time.Millisecond
)

// batcher commits together whatever arrived during the last commit, or while the first item lingered.
type batcher[T any] struct {
	requests chan request[T]
	stopped  chan struct{}
	commit   func(context.Context, []T) error
	expected func(T) int // how many items may soon come with one, itself included
}

type request[T any] struct {
	item T
	done chan error
}

func newBatcher[T any](commit func(context.Context, []T) error) *batcher[T] {
	return &batcher[T]{requests: make(chan request[T]), stopped: make(chan struct{}), commit: commit, expected: func(T) int { return 1 }}
}

// add returns when the item's batch has been committed.
func (b *batcher[T]) add(ctx context.Context, item T) error {
	r := request[T]{item, make(chan error, 1)}
	select {
	case b.requests <- r:
		return <-r.done
	case <-b.stopped:
		return cluster.ErrNotCommitted
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *batcher[T]) run(ctx context.Context) {
	defer close(b.stopped)
	for {
		select {
		case first := <-b.requests:
			batch := b.gather(first)
			items := make([]T, len(batch))
			for i, r := range batch {
				items[i] = r.item
			}
			err := b.commit(ctx, items)
			for _, r := range batch {
				r.done <- err
			}
		case <-ctx.Done():
			return
		}
	}
}

func (b *batcher[T]) gather(first request[T]) []request[T] {
	batch, expected := []request[T]{first}, b.expected(first.item)
	due := time.After(min(time.Duration(expected-1)*lingerPerNode, longestLinger))
	for lingering := true; lingering && len(batch) < min(expected, maxBatch); {
		select {
		case r := <-b.requests:
			batch = append(batch, r)
		case <-due:
			lingering = false
		}
	}
	for len(batch) < maxBatch {
		select {
		case r := <-b.requests:
			batch = append(batch, r)
		default:
			return batch
		}
	}
	return batch
}
