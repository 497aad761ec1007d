package fsm

import (
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// maxRemovedNodes bounds those that are remembered. The oldest make way.
const maxRemovedNodes = 5000

// removalOf returns the open workflow that is removing a node, or nil.
func (d *data) removalOf(node string) *workflow {
	for _, w := range d.openWorkflows {
		if node != "" && w.removes() == node && w.record.Cancelled == "" {
			return w
		}
	}
	return nil
}

// removes returns the node that is forgotten if a workflow succeeds, or "".
func (w *workflow) removes() string {
	if w.isDryRun() {
		return ""
	}
	return w.record.Spec.GetRemoves()
}

// RemovalOf returns the ID of the open workflow that is removing a node, or "".
func (s *State) RemovalOf(node string) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if w := s.removalOf(node); w != nil {
		return w.record.Id
	}
	return ""
}

// checkRemoval refuses a workflow whose node has changed since it was compiled.
func (d *data) checkRemoval(record *storepb.Workflow) error {
	id := record.GetSpec().GetRemoves()
	switch node, open := d.nodes[id], d.removalOf(id); {
	case id == "":
	case node == nil:
		return NoNode(id)
	case EnrolmentOf(node) != record.Enrolment:
		return Refuse("another machine has enrolled as %s meanwhile", id)
	case open != nil:
		return Refuse("the workflow %s is removing %s already", open.record.Id, id)
	}
	return nil
}

// keepOutOfService skips each apply that waits for a node which a workflow is removing, but for that workflow's own.
func (c *change) keepOutOfService(w *workflow) {
	node := w.removes()
	if c.removalOf(node) != w {
		return
	}
	for _, j := range slices.Clone(c.queues[node]) {
		if j.isApplyOutside(w) && Status(j.tasks[node]) == report.NodePending {
			c.skip(j, node, "the node is being removed, by the workflow "+w.record.Id)
			c.advanceRollouts()
		}
	}
}

func (j *job) isApplyOutside(w *workflow) bool {
	return j.kind.effect == appliesStates && j.record.Step.GetWorkflow() != w.record.Id
}

// RunsEarlierApply reports whether a node that is being removed has yet to finish an apply that it began before.
func (s *State) RunsEarlierApply(node string) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	w := s.removalOf(node)
	return w != nil && slices.ContainsFunc(s.queues[node], func(j *job) bool { return j.isApplyOutside(w) })
}

// HasHadApply reports whether any apply may have changed a node, or is doing so.
func (s *State) HasHadApply(node *storepb.Node) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return LatestApply(node) != nil || len(node.NamedSls) > 0 || slices.ContainsFunc(s.queues[node.Id], func(j *job) bool {
		return j.kind.effect == appliesStates && Status(j.tasks[node.Id]) == report.NodeRunning
	})
}

// forgetNode ends a node's enrolment.
func (c *change) forgetNode(id string) {
	node := c.nodes[id]
	for _, j := range slices.Clone(c.queues[id]) {
		c.abandon(j, id)
	}
	c.emitRemoved(node)
	c.dropNode(id)
	c.fleetVersion++
	c.woken, c.forgotten = append(c.woken, id), append(c.forgotten, node)
	if c.version >= 2 {
		kept := c.removedNodes[max(0, len(c.removedNodes)+1-maxRemovedNodes):]
		removed := &storepb.RemovedNode{Id: id, Enrolment: EnrolmentOf(node), Roles: node.Roles, Provider: node.Provider, Removed: c.now}
		c.removedNodes = slices.Concat(kept, []*storepb.RemovedNode{removed})
	}
	c.followRemaining()
}

// forgottenNode returns a node as it was before this command removed it, or nil.
func (c *change) forgottenNode(id string) *storepb.Node {
	if at := slices.IndexFunc(c.forgotten, func(node *storepb.Node) bool { return node.Id == id }); at >= 0 {
		return c.forgotten[at]
	}
	return nil
}

// RemovedNodes lists the nodes that were removed last, oldest first.
func (s *State) RemovedNodes() []*storepb.RemovedNode {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.removedNodes
}
