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

func (d *data) surplusJobs(keep *storepb.Prune, now time.Time) map[*job]bool {
	found, age := map[*job]bool{}, func(j *job) time.Duration { return now.Sub(j.record.Finished.AsTime()) }
	drop := func(j *job) {
		if age(j) >= keep.Grace.AsDuration() {
			found[j] = true
		}
	}
	limit, taken := amount{keep.Jobs, keep.Results}, amount{}
	for r, jobs := range d.prunableJobs() {
		var reserve, wanted amount
		if rank(r) != rankPing {
			reserve = limit.over(jobReserve)
		}
		if d.version >= 2 {
			shareOut(jobs, limit)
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

// prunableJobs lists, by rank and newest first, the ended jobs that nothing needs.
func (d *data) prunableJobs() (ranked [ranks][]*job) {
	owed := map[*job]bool{} // it stays until its last node has undone it
	for node := range d.nodes {
		owed[d.owedUndo(node)] = true
	}
	for _, j := range d.openJobs { // and a plan for as long as nodes may be held to it
		owed[d.jobs[j.record.Spec.GetApply().GetPlan()]] = true
	}
	for _, j := range slices.Backward(d.history) {
		if j.record.Finished != nil && !owed[j] {
			r := d.rankOfJob(j.record)
			ranked[r] = append(ranked[r], j)
		}
	}
	return ranked
}

func (d *data) rankOfJob(job *storepb.Job) rank {
	switch {
	case d.version < 2:
		return rankChange
	case job.Spec.GetPing() != nil:
		return rankPing
	case job.Spec.GetApply().GetDryRun():
		return rankDryRun
	case IsLimited(d.users[job.User].GetUser()):
		return rankLimited
	}
	return rankChange
}

// shareOut reorders jobs, which come newest first, so that those at the end are the oldest of the users who have most.
func shareOut(jobs []*job, limit amount) {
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
