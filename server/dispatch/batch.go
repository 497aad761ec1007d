package dispatch

import (
	"context"

	"kmaster/server/store"
)

// A batch stays well below the size at which a Raft entry delays heartbeats.
const maxBatch = 512

// batcher commits together whatever arrived during the last commit. A lone item waits for nothing.
type batcher[T any] struct {
	requests chan request[T]
	stopped  chan struct{}
	commit   func(context.Context, []T) error
}

type request[T any] struct {
	item T
	done chan error
}

func newBatcher[T any](commit func(context.Context, []T) error) *batcher[T] {
	return &batcher[T]{requests: make(chan request[T]), stopped: make(chan struct{}), commit: commit}
}

// add returns when the item's batch has been committed.
func (b *batcher[T]) add(ctx context.Context, item T) error {
	r := request[T]{item, make(chan error, 1)}
	select {
	case b.requests <- r:
		return <-r.done
	case <-b.stopped:
		return store.ErrNotCommitted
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
	batch := []request[T]{first}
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
