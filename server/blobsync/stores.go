package blobsync

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"time"

	"kmaster/internal/api/revision"
	"kmaster/internal/base/wait"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
)

const (
	lookEvery  = 200 * time.Millisecond
	retryAfter = 3 * time.Second
	// A full scan finds the copies that were dropped as damaged.
	scanEvery = time.Hour
)

// Stores is all that the state refers to: the blobs of revisions, and the packs of results.
type Stores struct {
	Revisions, Results *Set
	Log                *slog.Logger
}

// FetchRevision gets what this master lacks of a revision, and returns the hashes of all its blobs.
func (s Stores) FetchRevision(ctx context.Context, snapshot *pb.Snapshot) ([]string, error) {
	hashes, err := revision.Hashes(snapshot, func(hash string) (io.ReadCloser, error) { return s.Revisions.open(ctx, hash) })
	if err != nil {
		return nil, err
	}
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	return hashes, s.Revisions.Fetch(ctx, hashes)
}

// Holds reports whether every blob of a revision is here and whole. It asks no other master.
func (s *Set) Holds(snapshot *pb.Snapshot) bool {
	hashes, err := revision.Hashes(snapshot, s.blobs.Open)
	return err == nil && len(s.Needed(hashes)) == 0
}

func (s Stores) everything() cluster.NewBlobs {
	state := s.Revisions.store
	all := cluster.NewBlobs{Packs: slices.Collect(maps.Keys(state.Packs()))}
	for _, r := range state.Revisions() {
		all.Revisions = append(all.Revisions, r.Id)
	}
	return all
}

// fetch returns what is worth another attempt, and why. It tells found of each revision's blobs.
func (s Stores) fetch(ctx context.Context, wanted cluster.NewBlobs, found func([]string)) (left cluster.NewBlobs, failure error) {
	worthRetry := func(err error) bool {
		if errors.Is(err, ErrLost) {
			s.Log.Error("a blob is lost", "error", err)
			return false
		}
		failure = cmp.Or(failure, err)
		return err != nil
	}
	for _, id := range wanted.Revisions {
		if r := s.Revisions.store.Revision(id); r != nil {
			hashes, err := s.FetchRevision(ctx, r.Snapshot)
			found(hashes)
			if worthRetry(err) {
				left.Revisions = append(left.Revisions, id)
			}
		}
	}
	if worthRetry(s.Results.Fetch(ctx, wanted.Packs)) {
		used := s.Results.store.Packs()
		left.Packs = slices.DeleteFunc(s.Results.Lacking(wanted.Packs), func(hash string) bool { return !used[hash] })
	}
	return left, failure
}

// Complete fetches all that the state refers to, but for what is lost everywhere.
func (s Stores) Complete(ctx context.Context) error {
	_, err := s.fetch(ctx, s.everything(), func([]string) {})
	return err
}

// Secure puts all that this master can get on a quorum of the given masters. With partly, it goes on although a master
// that does not answer may hold the only copy of a blob.
func (s Stores) Secure(ctx context.Context, masters []cluster.Master, partly bool) error {
	all, blobs := s.everything(), map[string]bool{}
	_, err := s.fetch(ctx, all, func(hashes []string) {
		for _, hash := range hashes {
			blobs[hash] = true
		}
	})
	if err != nil && !partly {
		return err
	}
	for set, hashes := range map[*Set][]string{s.Revisions: slices.Collect(maps.Keys(blobs)), s.Results: all.Packs} {
		here := slices.DeleteFunc(hashes, func(hash string) bool { _, present := set.Size(hash); return !present })
		if err := set.spread(ctx, here, masters); err != nil {
			return err
		}
	}
	return nil
}

// Keep fetches what the state comes to refer to, until ctx ends.
func (s Stores) Keep(ctx context.Context) {
	state := s.Revisions.store
	var left cluster.NewBlobs
	var scanned, retried time.Time
	for wait.Sleep(ctx, lookEvery) == nil {
		if state.Lone() || !state.InTouch() {
			continue
		}
		wanted := state.TakeNewBlobs()
		switch {
		case wanted.All || time.Since(scanned) > scanEvery:
			wanted, left, scanned = s.everything(), cluster.NewBlobs{}, time.Now()
		case time.Since(retried) > retryAfter:
			wanted, left, retried = merge(wanted, left), cluster.NewBlobs{}, time.Now()
		}
		failed, err := s.fetch(ctx, wanted, func([]string) {})
		left = merge(left, failed)
		if err != nil && ctx.Err() == nil {
			s.Log.Warn("cannot fetch all blobs yet", "error", err)
		}
	}
}

func merge(a, b cluster.NewBlobs) cluster.NewBlobs {
	return cluster.NewBlobs{Revisions: slices.Concat(a.Revisions, b.Revisions), Packs: slices.Concat(a.Packs, b.Packs)}
}
