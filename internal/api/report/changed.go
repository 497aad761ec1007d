package report

// MayHaveChanged reports whether an apply that ended with this status, and so many changed and failed states, may have
// left changes on its node. A failed state counts, since it may have got part of the way; a blocked one counts as failed.
func (s NodeStatus) MayHaveChanged(changed, failed int) bool {
	return s == NodeChanged || s == NodeInterrupted || s == NodeFailed && changed+failed > 0
}

// MayHaveChanged applies the rule of NodeStatus.MayHaveChanged to a whole result.
func (n *Node) MayHaveChanged() bool { return n.Status.MayHaveChanged(n.Count()) }

// Count returns how many states are changed or unknown, and how many failed or are blocked.
func (n *Node) Count() (changed, failed int) {
	for _, state := range n.States {
		switch state.Status {
		case Changed, Unknown:
			changed++
		case Failed, Blocked:
			failed++
		case OK, Skipped:
		}
	}
	return changed, failed
}
