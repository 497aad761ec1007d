package fsm

import (
	"slices"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// rollout returns how a job was asked to spread over its nodes, which may be nil.
func (j *job) rollout() *pb.Rollout { return wire.RolloutOf(j.record.Spec) }

// canPace reports whether work may go in batches and be paused. In version 1 only an apply may.
func (d *data) canPace(k *kind) bool { return d.version >= 2 || k.effect == appliesStates }

// newRolloutState returns nil for a job that is no rollout, and otherwise the index of each node's stage too.
func (d *data) newRolloutState(submit *storepb.SubmitJob) (*storepb.RolloutState, map[string]int32) {
	spec := submit.Job.Spec
	if k := kindOf(spec); k.ignoresRollout || !d.canPace(k) || len(submit.Stages) == 0 && !CanUndo(spec) {
		return nil, nil
	}
	state, stageOf := &storepb.RolloutState{}, map[string]int32{}
	for i, stage := range submit.Stages {
		state.Stages = append(state.Stages, &storepb.Stage{
			Name: stage.Name, Batch: stage.Batch, Percent: stage.Percent, NewTogether: stage.NewTogether, Limit: stage.Limit,
		})
		for _, node := range stage.Nodes {
			stageOf[node] = int32(i)
		}
	}
	return state, stageOf
}

// indexRollout keeps a rollout's counts in step with a task that is replaced.
func (j *job) indexRollout(old, task *storepb.Task) {
	j.countRunning(old, -1)
	j.countRunning(task, 1)
	if j.countsAsFailure(old) {
		j.failures--
	}
	if j.countsAsFailure(task) {
		j.failures++
	}
	delete(j.batches[old.GetBatch()], task.Node)
	if len(j.batches[old.GetBatch()]) == 0 {
		delete(j.batches, old.GetBatch())
	}
	if IsOpen(task) {
		if j.batches == nil {
			j.batches = map[int32]map[string]bool{}
		}
		if j.batches[task.Batch] == nil {
			j.batches[task.Batch] = map[string]bool{}
		}
		j.batches[task.Batch][task.Node] = true
	}
}

// advanceRollouts follows each command. The oldest goes first, since its end may release the next.
func (c *change) advanceRollouts() {
	for _, j := range slices.Clone(c.rollouts) {
		if behind := j.record.RolloutState.Behind; c.touched[j] || behind != "" && c.openJobs[behind] == nil {
			c.advance(j)
		}
	}
	c.wakeFreedStages()
}

// advance takes a rollout as far as its results allow: it begins, stops, undoes, soaks, goes to the next batch or finishes.
func (c *change) advance(j *job) {
	if j.record.RolloutState.Batch == 0 && j.isAutomatic() {
		c.skipHeldBack(j)
	}
	if j.record.RolloutState.Batch == 0 && len(j.open) > 0 {
		c.begin(j)
		return
	}
	if j.record.RolloutState.Stopped == "" && c.isOverBudget(j) {
		c.stop(j)
	}
	if len(j.open) == 0 && j.record.RolloutState.Stopped == "" {
		if reason := j.kind.jobError(c.data, j); reason != "" {
			record := c.edit(j)
			record.Error, record.RolloutState.Stopped = reason, reason
		}
	}
	if len(j.open) == 0 && j.record.RolloutState.Stopped != "" && j.canUndo() && j.rollout().GetRollback() && !j.isUndoing() {
		c.beginUndo(j)
	}
	switch state := j.record.RolloutState; {
	case len(j.open) == 0:
		c.finish(j)
	case len(j.batches[state.Batch]) > 0, state.Soaking != nil:
	case j.rollout().GetSoak().AsDuration() > 0 && !state.Undoing:
		c.edit(j).RolloutState.Soaking = c.now
	default:
		c.nextBatch(j)
	}
}

// begin assigns the batches only when no earlier job is in the way, since that job may converge nodes that are new.
func (c *change) begin(j *job) {
	if earlier := c.earlierJobInTheWay(j); earlier != nil {
		c.edit(j).RolloutState.Behind = earlier.record.Id
		return
	}
	c.edit(j).RolloutState.Behind = ""
	c.assignBatches(j)
	c.nextBatch(j)
}

func (c *change) closeRollout(j *job) {
	state := c.edit(j).RolloutState
	state.Soaking, state.Behind = nil, ""
	c.rollouts = slices.DeleteFunc(c.rollouts, func(open *job) bool { return open == j })
	c.releaseNodes(j)
}
