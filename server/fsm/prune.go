package fsm

import (
	"cmp"
	"maps"
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
)

// A client repeats a request for as long as it waits for a master, which is far less than this.
const repeatMemory = 24 * time.Hour

// surplus is what retention settings let go at one moment.
type surplus struct {
	jobs                       map[*job]bool
	revisions, tokens, handled []string
}

func (d *data) surplusUnder(keep *storepb.Prune, now time.Time) surplus {
	s := surplus{jobs: d.surplusJobs(keep, now), tokens: d.spentTokens(now.Add(-max(keep.Age.AsDuration(), repeatMemory)), now)}
	needed := d.neededRevisions(int(keep.Revisions), s.jobs)
	for id := range d.revisions {
		if !needed[id] && now.Sub(d.revisionUses[id].GetUsed().AsTime()) >= keep.Grace.AsDuration() {
			s.revisions = append(s.revisions, id)
		}
	}
	for request, record := range d.handled {
		if now.Sub(record.Time.AsTime()) > repeatMemory {
			s.handled = append(s.handled, request)
		}
	}
	return s
}

// neededRevisions are those that a node, the fleet or a job that stays refers to, those that an undo or a
// rollback would return to, and the last few that were applied.
func (d *data) neededRevisions(last int, leaving map[*job]bool) map[string]bool {
	needed := map[string]bool{d.fleetDefault.GetRevision(): true, d.previousDefault.GetRevision(): true}
	for _, node := range d.nodes {
		for _, desired := range []*storepb.Desired{node.Desired, node.Begun, node.Asked, node.Undoable.GetDesired(), node.Undoable.GetBegun()} {
			needed[desired.GetRevision()] = true
		}
	}
	d.neededByHistory(needed)
	for _, j := range d.history {
		if !leaving[j] {
			needed[j.record.Spec.GetApply().GetRevision()] = true
			needed[j.record.RolloutState.GetDefaultBefore().GetRevision()] = true
			needed[j.record.RolloutState.GetPreviousDefaultBefore().GetRevision()] = true
		}
	}
	for _, j := range d.rollouts {
		for _, task := range j.tasks {
			needed[task.AskedBefore.GetRevision()] = true
		}
	}
	uses := slices.SortedFunc(maps.Values(d.revisionUses), func(a, b *storepb.RevisionUse) int { return cmp.Compare(b.Applied, a.Applied) })
	for _, use := range uses[:min(max(last, 0), len(uses))] {
		if use.Applied > 0 {
			needed[use.Revision] = true
		}
	}
	return needed
}

// spentTokens lists the tokens that nobody can use, and that nothing has happened to since a time.
// Until then one stays, to say why it fails and to let a node finish its enrolment.
func (d *data) spentTokens(since, now time.Time) (spent []string) {
	recent := map[string]bool{}
	for _, node := range d.nodes {
		if node.Enrolled.AsTime().After(since) {
			recent[node.TokenId] = true
		}
	}
	for id, stored := range d.tokens {
		token, last := stored.Token, stored.Token.Expires
		if token.Revoked || token.Used >= token.Grant.GetUses() {
			last = token.Created
		}
		if checkUsable(token, now) != nil && last.AsTime().Before(since) && !recent[id] {
			spent = append(spent, id)
		}
	}
	return spent
}

// HasSurplus reports whether a Prune would change anything, so that an idle cluster writes nothing.
func (s *State) HasSurplus(keep *storepb.Prune, now time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	found := s.surplusUnder(keep, now)
	return len(found.jobs)+len(found.revisions)+len(found.tokens)+len(found.handled) > 0
}

func (c *change) prune(keep *storepb.Prune) {
	found := c.surplusUnder(keep, c.now.AsTime())
	for _, j := range c.history {
		if found.jobs[j] {
			delete(c.jobs, j.record.Id)
			if j.record.Automatic == storepb.AutomaticJob_AUTOMATIC_JOB_UNSPECIFIED { // a repeated chore is decided anew
				c.rememberJob(j.record.Id)
			}
		}
	}
	c.history = slices.DeleteFunc(c.history, func(j *job) bool { return found.jobs[j] })
	for _, id := range found.revisions {
		delete(c.revisions, id)
		delete(c.revisionUses, id)
	}
	for _, id := range found.tokens {
		delete(c.tokens, id)
	}
	for _, request := range found.handled {
		delete(c.handled, request)
	}
	c.forgetEarlier()
}
