package work

import (
	"context"
	"errors"
	"slices"
	"sync"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/cluster"
)

// keptFetches is more than the applies that a fleet runs at once, as a rule. A miss costs a look at each file.
const keptFetches = 16

// fetchedJobs is the recent jobs whose revision this master has made sure of.
type fetchedJobs struct {
	mu     sync.Mutex
	recent []*fetchedJob
}

type fetchedJob struct {
	id   string
	lock chan struct{} // held by the one caller that is fetching
	done bool
}

func (f *fetchedJobs) of(id string) *fetchedJob {
	f.mu.Lock()
	defer f.mu.Unlock()
	if at := slices.IndexFunc(f.recent, func(job *fetchedJob) bool { return job.id == id }); at >= 0 {
		return f.recent[at]
	}
	job := &fetchedJob{id: id, lock: make(chan struct{}, 1)}
	f.recent = append(f.recent[max(0, len(f.recent)-keptFetches+1):], job)
	return job
}

// FetchRevision gets the files of a job's revision that this master lacks, so that their absence is not taken for a
// fault of the tree. A file that no master has is left to fail whatever reads it.
func (j *Jobs) FetchRevision(ctx context.Context, job *storepb.Job) error {
	snapshot := j.Store.Revision(job.GetSpec().GetApply().GetRevision()).GetSnapshot()
	if snapshot == nil || j.Store.Lone() {
		return nil
	}
	fetched := j.fetched.of(job.Id + " " + job.Spec.GetApply().Revision) // a rollback may have several
	select {
	case fetched.lock <- struct{}{}:
		defer func() { <-fetched.lock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if fetched.done {
		return nil
	}
	_, err := j.Copies.FetchRevision(ctx, snapshot)
	if ctx.Err() != nil || errors.Is(err, cluster.ErrNotCommitted) {
		return errors.Join(ctx.Err(), err)
	}
	fetched.done = true
	return nil
}
