// Package blobsync keeps on every master the blobs that the replicated state refers to, which stay out of Raft's log.
package blobsync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"kmaster/internal/api/blob"
	"kmaster/internal/base/wait"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
	"kmaster/server/cluster/peers"
)

// batchSize bounds the hashes in one request.
const batchSize = 4096

// ErrLost means that every master has answered, and none has a blob.
var ErrLost = fmt.Errorf("no master has it: %w", fs.ErrNotExist)

// Set is one blob store, across the cluster. It is safe for concurrent use.
type Set struct {
	kind  storepb.BlobStore
	blobs *blob.Store
	store *cluster.Store
	peers *peers.Pool

	mu       sync.Mutex
	fetching map[string]chan struct{} // by hash; closed when the attempt is over
}

// New returns the set whose copies on this master are in blobs.
func New(kind storepb.BlobStore, blobs *blob.Store, s *cluster.Store, pool *peers.Pool) *Set {
	return &Set{kind: kind, blobs: blobs, store: s, peers: pool, fetching: map[string]chan struct{}{}}
}

// Size returns the size of a blob, and whether this master has it.
func (s *Set) Size(hash string) (int64, bool) { return s.blobs.Size(hash) }

// Lacking returns the hashes that this master has no blob for.
func (s *Set) Lacking(hashes []string) []string {
	var lacking []string
	for _, hash := range hashes {
		if _, present := s.blobs.Size(hash); !present {
			lacking = append(lacking, hash)
		}
	}
	return lacking
}

// Needed returns the hashes that this master has no blob for, or a damaged one, which it drops.
func (s *Set) Needed(hashes []string) []string {
	return slices.DeleteFunc(slices.Clone(hashes), s.blobs.Check)
}

// Open reads a blob, which it first fetches if the copy here is missing or damaged.
func (s *Set) Open(hash string) (io.ReadCloser, error) { return s.open(context.Background(), hash) }

func (s *Set) open(ctx context.Context, hash string) (io.ReadCloser, error) {
	if !s.store.Lone() && blob.IsHash(hash) && !s.blobs.Intact(hash) {
		if err := s.Fetch(ctx, []string{hash}); err != nil {
			return nil, err
		}
	}
	return s.blobs.Open(hash)
}

// Fetch gets the blobs that this master lacks from the others, as many as it can. Its error is ErrLost, or
// cluster.ErrNotCommitted if another attempt may do better.
func (s *Set) Fetch(ctx context.Context, hashes []string) error {
	var failure error
	for batch := range slices.Chunk(hashes, batchSize) {
		if err := s.fetchBatch(ctx, batch); failure == nil || err != nil && errors.Is(failure, ErrLost) {
			failure = err
		}
	}
	return failure
}

// fetchBatch leaves to another caller what that one is fetching already: a fleet asks for the same blobs at once.
func (s *Set) fetchBatch(ctx context.Context, hashes []string) error {
	var failure error
	for hashes = s.Lacking(hashes); len(hashes) > 0; hashes = s.Lacking(hashes) {
		done := make(chan struct{})
		var ours []string
		var other <-chan struct{}
		ours, hashes, other = s.claim(hashes, done)
		if err := s.fetchFromPeers(ctx, ours); err != nil {
			failure = err
		}
		s.release(ours, done)
		if other == nil {
			break
		}
		select {
		case <-other:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return failure
}

func (s *Set) claim(hashes []string, done chan struct{}) (ours, theirs []string, other <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, hash := range hashes {
		if attempt := s.fetching[hash]; attempt == nil {
			s.fetching[hash], ours = done, append(ours, hash)
		} else if attempt != done {
			other, theirs = attempt, append(theirs, hash)
		}
	}
	return ours, theirs, other
}

func (s *Set) release(hashes []string, done chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, hash := range hashes {
		delete(s.fetching, hash)
	}
	close(done)
}

func (s *Set) fetchFromPeers(ctx context.Context, hashes []string) error {
	var failure error
	for _, m := range s.store.Masters() {
		if m.ID == s.store.ID || len(hashes) == 0 {
			continue
		}
		if err := s.pull(ctx, m.ID, hashes); err != nil {
			failure = failedAt(m, err)
		}
		hashes = s.Lacking(hashes)
	}
	switch {
	case len(hashes) == 0:
		return nil
	case failure != nil:
		return unavailable{fmt.Errorf("cannot fetch the blob %.12s: %w", hashes[0], failure)}
	}
	return fmt.Errorf("the blob %.12s: %w", hashes[0], ErrLost)
}

// unavailable is a failure that is worth a retry.
type unavailable struct{ error }

func (unavailable) Unwrap() error { return cluster.ErrNotCommitted }

var errSilent = errors.New("it does not answer")

func failedAt(m cluster.Master, err error) error {
	return fmt.Errorf("the master at %s: %s", m.Address, status.Convert(err).Message())
}

// Spread returns once the blobs are durable on a quorum. The other masters fetch them later.
func (s *Set) Spread(ctx context.Context, hashes []string) error {
	if s.store.Lone() {
		return nil
	}
	if err := s.Fetch(ctx, hashes); err != nil {
		return err
	}
	return s.spread(ctx, hashes, s.store.Staying(""))
}

func (s *Set) spread(ctx context.Context, hashes []string, voters []cluster.Master) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	outcomes := make(chan error, len(voters))
	for _, m := range voters {
		go func() { outcomes <- s.deliver(ctx, m, hashes) }()
	}
	stored, failure := 0, errors.New("none votes yet")
	for range voters {
		if err := <-outcomes; err != nil {
			failure = err
			continue
		}
		stored++
		if stored > len(voters)/2 {
			return nil
		}
	}
	return fmt.Errorf("%w: %d of %d masters could store the files; %w", cluster.ErrNoQuorum, stored, len(voters), failure)
}

// deliver gives a master that has just started, or whose connection has just broken, a moment to answer.
func (s *Set) deliver(ctx context.Context, m cluster.Master, hashes []string) error {
	if m.ID == s.store.ID {
		return nil
	}
	for deadline := time.Now().Add(cluster.QuorumWait); ; {
		err := s.push(ctx, m.ID, hashes)
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) || wait.Sleep(ctx, 100*time.Millisecond) != nil {
			return failedAt(m, err)
		}
	}
}
