package fsm

import (
	"slices"
	"strings"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// moveDefault brings the fleet default in line with the results that a user's apply has so far.
func (c *change) moveDefault(j *job) {
	if j.isStepOfTrigger() {
		return
	}
	desired, succeeded := j.desired(), j.status() == report.JobSucceeded
	if !succeeded && c.fleetDefault.GetSequence() == desired.Sequence || c.isRevertUndone(j) {
		c.fleetDefault, c.previousDefault = j.record.RolloutState.GetDefaultBefore(), j.record.RolloutState.GetPreviousDefaultBefore()
		return
	}
	current, previous := c.fleetDefault, c.previousDefault
	if desired.GoesBack && j.canUndo() && c.tookNodeOffDefault(j) {
		c.revertDefault(j)
	}
	if succeeded && c.fleetDefault.GetSequence() < desired.Sequence && (j.record.WholeFleet || c.completesFleet(j)) {
		c.setDefault(desired)
	}
	if j.canUndo() && c.fleetDefault != current {
		state := c.edit(j).RolloutState
		state.DefaultBefore, state.PreviousDefaultBefore = current, previous
	}
}

// tookNodeOffDefault reports whether an undoable job, which has ended, is still in effect on a node that had the fleet default before.
func (d *data) tookNodeOffDefault(j *job) bool {
	return d.fleetDefault != nil && slices.ContainsFunc(j.ended, func(id string) bool {
		node := d.nodes[id]
		return node.GetUndoable().GetJob() == j.record.Id && SameDesired(node.Undoable.Desired, d.fleetDefault) && !SameDesired(node.Desired, d.fleetDefault)
	})
}

// isRevertUndone reports whether a node has returned to the default that a job had reverted.
func (d *data) isRevertUndone(j *job) bool {
	before := j.record.RolloutState.GetDefaultBefore()
	return before != nil && d.fleetDefault.GetSequence() == before.Sequence && !SameDesired(d.fleetDefault, before) &&
		slices.ContainsFunc(j.ended, func(id string) bool { return SameDesired(d.nodes[id].GetDesired(), before) })
}

func (c *change) setDefault(desired *storepb.Desired) {
	if !SameDesired(c.fleetDefault, desired) {
		c.previousDefault = c.fleetDefault
	}
	c.fleetDefault = desired
}

// completesFleet reports whether a job has brought the last nodes to a revision. A limited operator moves no default,
// since that reaches nodes outside any scope.
func (c *change) completesFleet(j *job) bool {
	return !c.isLimited(j) && c.fleetHasLeftFor(j.desired(), j)
}

// followRemaining moves the fleet default if the nodes that are left after a removal all have another revision.
func (c *change) followRemaining() {
	var newest *storepb.Desired
	for _, id := range sortedKeys(c.nodes) {
		if desired := c.nodes[id].Desired; desired.GetSequence() > newest.GetSequence() {
			newest = desired
		}
	}
	if newest.GetSequence() > c.fleetDefault.GetSequence() && c.openApply() == "" && c.fleetHasLeftFor(newest, nil) {
		c.lastSequence++ // of its own, so that no late result of that job takes it back
		c.setDefault(&storepb.Desired{Revision: newest.Revision, SealedSet: newest.SealedSet, Sequence: c.lastSequence, GoesBack: newest.GoesBack})
	}
}

// fleetHasLeftFor reports whether every node has a desired state for good, and that is not the fleet default. Once there
// is a default, a node that is only enrolled does not count.
func (d *data) fleetHasLeftFor(desired *storepb.Desired, ending *job) bool {
	if d.version < 2 || SameDesired(d.fleetDefault, desired) ||
		slices.ContainsFunc(d.rollouts, func(j *job) bool { return j != ending && j.canUndo() && j.desired() != nil }) {
		return false
	}
	for _, node := range d.nodes {
		onlyEnrolled := d.fleetDefault != nil && effectiveDesired(node) == nil && !node.FollowsDefault
		if !onlyEnrolled && (!SameDesired(node.Desired, desired) || !SameDesired(effectiveDesired(node), desired)) {
			return false
		}
	}
	return true
}

// revertDefault follows a node that a rollback has taken off the fleet default. If it was the last, the default
// returns to the one before, as long as some node has that.
func (c *change) revertDefault(j *job) {
	if c.fleetDefault.GoesBack || c.previousDefault == nil || c.isLimited(j) || !c.isDefaultAbandoned() {
		return
	}
	for _, node := range c.nodes {
		if back := c.previousDefault; SameDesired(node.Desired, back) {
			// It keeps its sequence, so that no node that was ahead of it falls behind.
			c.setDefault(&storepb.Desired{Revision: back.Revision, SealedSet: back.SealedSet, Sequence: c.fleetDefault.Sequence, GoesBack: true})
			return
		}
	}
}

// isDefaultAbandoned reports whether later applies have moved nodes from the fleet default, and none still has it.
func (d *data) isDefaultAbandoned() (left bool) {
	if d.version < 2 || d.fleetDefault == nil {
		return false
	}
	for _, node := range d.nodes {
		if SameDesired(node.Desired, d.fleetDefault) {
			return false
		}
		left = left || node.Desired.GetSequence() > d.fleetDefault.Sequence
	}
	return left
}

// catchUpGoals says what a node that follows the fleet is to reach, or nil. That is the fleet default, unless all have
// left it for different revisions, as when each role has its own. Then it is what the nodes of the same roles agree on.
func (d *data) catchUpGoals() func(*storepb.Node) *storepb.Desired {
	if !d.isDefaultAbandoned() {
		return func(*storepb.Node) *storepb.Desired { return d.fleetDefault }
	}
	byRoles := map[string]*storepb.Desired{}
	for _, node := range d.nodes {
		if node.Desired.GetSequence() <= d.fleetDefault.Sequence {
			continue
		}
		switch agreed, seen := byRoles[rolesKey(node)]; {
		case seen && !SameDesired(agreed, node.Desired), d.isByLimitedUser(node.Desired):
			byRoles[rolesKey(node)] = nil
		case !seen || node.Desired.Sequence < agreed.Sequence:
			byRoles[rolesKey(node)] = node.Desired
		}
	}
	return func(node *storepb.Node) *storepb.Desired { return byRoles[rolesKey(node)] }
}

// isByLimitedUser keeps a limited operator's revision from reaching a node outside their scope.
func (d *data) isByLimitedUser(desired *storepb.Desired) bool {
	return IsLimited(d.users[d.revisionUses[desired.Revision].GetLast().GetUser()].GetUser())
}

func rolesKey(node *storepb.Node) string {
	return strings.Join(slices.Sorted(slices.Values(node.GetRoles())), " ")
}

// WaitingForRevision lists the new nodes that get no catch-up, because the fleet has no one revision for them.
func (s *State) WaitingForRevision() map[string]bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	waiting, goalOf := map[string]bool{}, s.catchUpGoals()
	for id, node := range s.nodes {
		if node.FollowsDefault && node.Desired == nil && s.fleetDefault != nil && goalOf(node) == nil {
			waiting[id] = true
		}
	}
	return waiting
}

// FleetDefault returns the revision of the last apply that converged the whole fleet, or "".
func (s *State) FleetDefault() string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.fleetDefault.GetRevision()
}

// Defaults returns the fleet default, and the last one that differed from it. Either may be nil.
func (s *State) Defaults() (current, previous *storepb.Desired) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.fleetDefault, s.previousDefault
}
