package fsm

import (
	"slices"

	"kmaster/internal/api/report"
	storepb "kmaster/proto/kmaster/store/v1"
)

// A job's own batches keep it within a stage's size. These rules hold that size when several jobs are at work in one stage.

// stageOf returns the stage of a node's task, or nil.
func (j *job) stageOf(task *storepb.Task) *storepb.Stage {
	if stages := j.record.RolloutState.GetStages(); len(stages) > 0 {
		return stages[task.GetStage()]
	}
	return nil
}

// countRunning keeps a job's number of running tasks by the name of their stage.
func (j *job) countRunning(task *storepb.Task, delta int) {
	if stage := j.stageOf(task); stage != nil && Status(task) == report.NodeRunning {
		if j.running == nil {
			j.running = map[string]int{}
		}
		j.running[stage.Name] += delta
	}
}

// stageFilledBy returns another job because of which a node's stage is full, or nil.
func (d *data) stageFilledBy(j *job, node string) (other *job) {
	stage := j.stageOf(j.tasks[node])
	if stage.GetLimit() == 0 || !j.isOrdered() {
		return nil
	}
	running := 0
	for _, rollout := range d.rollouts {
		if n := rollout.running[stage.Name]; n > 0 {
			running += n
			if rollout != j {
				other = rollout
			}
		}
	}
	if running < int(stage.Limit) {
		return nil
	}
	return other
}

// noteFreedStage records that a task no longer takes up room in its stage.
func (c *change) noteFreedStage(j *job, old *storepb.Task) {
	if stage := j.stageOf(old); c.version >= 2 && stage != nil && len(c.rollouts) > 1 && Status(old) == report.NodeRunning && !slices.Contains(c.freedStages, stage.Name) {
		c.freedStages = append(c.freedStages, stage.Name)
	}
}

// wakeFreedStages wakes the nodes that may have waited for room. Their deadlines count from now.
func (c *change) wakeFreedStages() {
	if len(c.freedStages) == 0 {
		return
	}
	for _, j := range c.rollouts {
		before := len(c.woken)
		for node := range j.inTurn() {
			task := j.tasks[node]
			if stage := j.stageOf(task); Status(task) == report.NodePending && stage.GetLimit() > 0 && slices.Contains(c.freedStages, stage.Name) {
				c.woken = append(c.woken, node)
			}
		}
		if len(c.woken) > before && j.record.RolloutState.Batch > 0 {
			c.edit(j).Turn = c.now
		}
	}
}

// waitsForRoom returns the job that keeps all of a rollout's current batch waiting, or nil.
func (d *data) waitsForRoom(j *job) (other *job) {
	if len(d.rollouts) < 2 || j.record.RolloutState.GetBatch() == 0 || j.record.Paused != nil || j.counts[string(report.NodeRunning)] > 0 {
		return nil
	}
	for node := range j.inTurn() {
		filling := d.stageFilledBy(j, node)
		if filling == nil {
			return nil
		}
		if other == nil || filling.record.Sequence < other.record.Sequence {
			other = filling
		}
	}
	return other
}
