package assign

import (
	"kmaster/internal/api/setkeys"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/fsm"
)

// checksSetKeys reports whether a job's --set values were typed for it, and it can be failed for one that is unread.
func (a *Assigner) checksSetKeys(job *storepb.Job) bool {
	return len(job.SealedSet) > 0 && !fsm.IsAutomatic(job) && job.Step == nil && !job.Spec.GetApply().GetGoesBack() &&
		a.state.ClusterVersion() >= 2
}

// unreadSetKeys returns the watched keys that neither the top file nor the job's target and stages have read.
func (a *Assigner) unreadSetKeys(watch *setkeys.Watch, job *storepb.Job, id string, grains, pillar *value.Dict) []string {
	if len(watch.Unread()) == 0 {
		return nil
	}
	// Faults in these have been reported where they were used.
	settings, _ := a.settings(revisionOf(job))
	var targets []*target.Expr
	if expr, err := target.Parse(job.Spec.GetTarget(), settings.Groups); err == nil {
		targets = append(targets, expr)
	}
	for _, stage := range settings.Rollout {
		targets = append(targets, stage.Target)
	}
	for _, expr := range targets {
		if expr.NeedsPillar() {
			_, _ = expr.Match(target.Node{ID: id, Grains: grains, Pillar: pillar})
		}
	}
	return watch.Unread()
}
