package fsm

import (
	"cmp"
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
)

// Dry runs, which may be saved plans, and limited operators' applies each keep this part of the limits, however many
// other jobs there are.
const jobReserve = 4

func (d *data) jobsToPrune(keep *storepb.Prune, now time.Time) map[*job]bool {
	found, age := map[*job]bool{}, func(j *job) time.Duration { return now.Sub(j.record.Finished.AsTime()) }
	drop := func(j *job) {
		if age(j) >= keep.Grace.AsDuration() {
			found[j] = true
		}
	}
	limit, taken := amount{keep.Jobs, keep.Results}, amount{}
	for r, jobs := range d.endedJobsByRank() {
		var reserve, wanted amount
		if rank(r) != rankPing {
			reserve = limit.over(jobReserve)
		}
		if d.version >= 2 {
			sortByUserShare(jobs, limit)
		}
		room := roomFor(limit, taken, reserve)
		for _, j := range jobs {
			expired := age(j) > keep.Age.AsDuration()
			if !expired || d.version < 2 {
				wanted = wanted.plus(amountOf(j))
			}
			if expired || wanted.exceeds(room) {
				drop(j)
			} else {
				taken = taken.plus(amountOf(j))
			}
		}
	}
	return found
}

func amountOf(j *job) amount { return amount{1, int64(len(j.tasks))} }

// endedJobsByRank lists, by rank and newest first, the ended jobs that nothing needs.
func (d *data) endedJobsByRank() (ranked [ranks][]*job) {
	needed := map[*job]bool{}
	for node := range d.nodes {
		needed[d.pendingUndo(node)] = true // it stays until its last node has undone it
	}
	for _, j := range d.openJobs {
		_, other := j.kind.needs(j.record.Spec)
		needed[d.jobs[other]] = true
	}
	for _, w := range d.openWorkflows {
		for _, result := range w.results {
			needed[d.jobs[result.Job]] = true
		}
	}
	for _, j := range slices.Backward(d.jobList) {
		if j.record.Finished != nil && !needed[j] {
			r := d.rankOfJob(j)
			ranked[r] = append(ranked[r], j)
		}
	}
	return ranked
}

func (d *data) rankOfJob(j *job) rank {
	if d.version < 2 {
		return rankChange
	}
	return j.kind.rank.forUser(d.isLimited(j))
}

// sortByUserShare reorders jobs, which come newest first, so that those at the end are the oldest of the users who have most.
func sortByUserShare(jobs []*job, limit amount) {
	held, part := map[string]amount{}, make(map[*job]float64, len(jobs))
	for _, j := range jobs {
		sum := held[j.record.User].plus(amountOf(j))
		held[j.record.User] = sum
		part[j] = max(float64(sum.count)/float64(limit.count), float64(sum.size)/float64(limit.size))
	}
	if len(held) > 1 {
		slices.SortStableFunc(jobs, func(a, b *job) int { return cmp.Compare(part[a], part[b]) })
	}
}
