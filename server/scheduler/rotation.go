package scheduler

import (
	"context"
	"slices"
	"time"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// spreadKeys takes the keys' latest phase to the nodes that lack it, also to one that a rotation has left out.
func (s *Scheduler) spreadKeys(ctx context.Context, now time.Time) {
	groups := s.due(storepb.AutomaticJob_AUTOMATIC_JOB_ROTATION, now)
	if len(groups) > 0 && !s.rotationAwaitsOfflineNodes() {
		s.submit(ctx, storepb.AutomaticJob_AUTOMATIC_JOB_ROTATION, groups[0])
	}
}

// rotationAwaitsOfflineNodes holds restarts back while a holder is down, since its service may have none to spare.
func (s *Scheduler) rotationAwaitsOfflineNodes() bool {
	rotation := s.Store.LatestRotation()
	step := fsm.OpenStep(rotation)
	if !fsm.IsTreeStep(step) || rotation.SkipOffline {
		return false
	}
	progress := s.Store.ProgressOfPhase(step.Keys)
	return slices.ContainsFunc(slices.Concat(progress.Due, progress.Busy), func(node string) bool { return !s.Online(node) })
}
