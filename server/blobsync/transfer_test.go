package blobsync_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"kmaster/internal/api/blob"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func TestABlobIsLostOnlyIfEveryMasterHasAnswered(t *testing.T) {
	asking, holder, other := mastertest.StartThree(t)
	held, absent := must.Get(holder.Packs.Put([]byte("a pack"))), blob.Sum([]byte("nobody's"))
	mastertest.Soon(t, func() error {
		err := asking.Copies.Results.Fetch(t.Context(), []string{absent, held})
		return mastertest.Unless(errors.Is(err, blobsync.ErrLost), fmt.Sprint("got ", err))
	})
	if !asking.Packs.Intact(held) || asking.Blobs.Intact(held) {
		t.Error("the pack should be fetched beside the lost one, and into its own store")
	}

	must.Succeed(t, other.Close())
	if err := asking.Copies.Results.Fetch(t.Context(), []string{absent}); errors.Is(err, blobsync.ErrLost) || !errors.Is(err, cluster.ErrNotCommitted) {
		t.Errorf("while a master is away: %v", err)
	}
}

func TestEachOfManyCallersReturnsWithTheBlobHere(t *testing.T) {
	asking, holder, _ := mastertest.StartThree(t)
	hash := must.Get(holder.Blobs.Put(make([]byte, 1<<20)))
	var callers sync.WaitGroup
	for range 20 {
		callers.Go(func() {
			if err := asking.Copies.Revisions.Fetch(t.Context(), []string{hash}); err != nil || !asking.Blobs.Intact(hash) {
				t.Errorf("a caller returned without the blob: %v", err)
			}
		})
	}
	callers.Wait()
}

func TestSpreadNeedsAQuorumOfCopies(t *testing.T) {
	first, second, third := mastertest.StartThree(t)
	must.Succeed(t, third.Close())
	hash := must.Get(first.Packs.Put([]byte("on two of three")))
	must.Succeed(t, first.Copies.Results.Spread(t.Context(), []string{hash}))
	must.Equal(t, "the second master has the pack", second.Packs.Intact(hash), true)

	must.Succeed(t, second.Close())
	err := first.Copies.Results.Spread(t.Context(), []string{must.Get(first.Packs.Put([]byte("on one of three")))})
	must.FailWith(t, err, "1 of 3 masters could store")
	must.Equal(t, "it is worth a retry", errors.Is(err, cluster.ErrNoQuorum), true)
}
