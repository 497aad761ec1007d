package fsm

import (
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// TaskOfDesired returns the task with which a node reached its desired state, or nil if that is no longer kept.
func (s *State) TaskOfDesired(node *storepb.Node) *storepb.Task {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, j := range slices.Backward(s.history) {
		task := j.tasks[node.Id]
		if succeeded := Status(task) == report.NodeOK || Status(task) == report.NodeChanged; succeeded && j.desired().GetSequence() == node.Desired.Sequence {
			return task
		}
	}
	return nil
}
