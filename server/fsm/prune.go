package fsm

import (
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
)

// A client repeats a request for as long as it waits for a master, which is far less than this.
const repeatMemory = 24 * time.Hour

// prunable is what retention settings let go at one moment.
type prunable struct {
	jobs                       map[*job]bool
	workflows                  map[*workflow]bool
	revisions, tokens, handled []string
}

func (d *data) findPrunable(keep *storepb.Prune, now time.Time) prunable {
	s := prunable{jobs: d.jobsToPrune(keep, now), tokens: d.unusableTokens(now.Add(-max(keep.Age.AsDuration(), repeatMemory)), now)}
	s.workflows = d.workflowsToPrune(keep, now)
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

// unusableTokens lists the tokens that nobody can use, and that nothing has happened to since a time.
// Until then one stays, to say why it fails and to let a node finish its enrolment.
func (d *data) unusableTokens(since, now time.Time) (unusable []string) {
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
			unusable = append(unusable, id)
		}
	}
	return unusable
}

// HasPrunable reports whether a Prune would change anything, so that an idle cluster writes nothing.
func (s *State) HasPrunable(keep *storepb.Prune, now time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	found := s.findPrunable(keep, now)
	return len(found.jobs)+len(found.workflows)+len(found.revisions)+len(found.tokens)+len(found.handled) > 0
}

func (c *change) prune(keep *storepb.Prune) {
	found := c.findPrunable(keep, c.now.AsTime())
	for _, j := range c.jobList {
		if found.jobs[j] {
			delete(c.jobs, j.record.Id)
			if !j.isAutomatic() { // a repeated automatic job is decided anew
				c.rememberJob(j.record.Id)
			}
		}
	}
	c.jobList = slices.DeleteFunc(c.jobList, func(j *job) bool { return found.jobs[j] })
	c.pruneWorkflows(found.workflows)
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
	c.pruneEarlierDesired()
}
