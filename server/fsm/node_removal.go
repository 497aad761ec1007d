package fsm

// removalOf returns the open workflow that is removing a node, or nil.
func (d *data) removalOf(node string) *workflow {
	for _, w := range d.openWorkflows {
		if node != "" && w.record.Spec.GetRemoves() == node && !w.isDryRun() {
			return w
		}
	}
	return nil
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
