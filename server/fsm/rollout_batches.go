package fsm

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// step is some nodes of a rollout that go in batches of one size: a stage, its canaries, or new nodes.
type step struct {
	*pb.Leg
	nodes []string
}

func newStep(name string, nodes []string, batch int, together bool) step {
	return step{&pb.Leg{Name: name, Nodes: int32(len(nodes)), Batch: int32(min(batch, len(nodes))), Together: together}, nodes}
}

// assignBatches puts each open task of a rollout in a batch. Batches are numbered from 1, through all steps.
func (c *change) assignBatches(j *job) {
	state, nodes := c.edit(j).RolloutState, sortedKeys(j.open)
	steps := []step{newStep("all nodes", nodes, len(nodes), true)}
	if stages := proto.CloneOf(state).Stages; len(stages) > 0 {
		for _, node := range nodes {
			stage := stages[j.tasks[node].Stage]
			stage.Nodes = append(stage.Nodes, node)
		}
		steps = c.layOutSteps(stages, j.record.Spec)
	}
	var batch int32
	for _, step := range steps {
		state.Steps = append(state.Steps, step.Leg)
		for nodes := range slices.Chunk(step.nodes, int(step.Batch)) {
			batch++
			for _, node := range nodes {
				task := proto.CloneOf(j.tasks[node])
				task.Batch = batch
				c.putTask(j, task)
			}
		}
	}
}

// nextBatch gives the turn to the next batch that has an open task. There must be one.
func (c *change) nextBatch(j *job) {
	record, direction := c.edit(j), int32(1)
	if record.RolloutState.Undoing {
		direction = -1
	}
	for len(j.batches[record.RolloutState.Batch]) == 0 {
		record.RolloutState.Batch += direction
	}
	record.RolloutState.Soaking, record.Turn = nil, c.now
	c.woken = append(c.woken, sortedKeys(j.batches[record.RolloutState.Batch])...)
}

// layOutSteps orders a rollout: canaries, then the stages. Canaries keep to their stage's batch size. Where stages that
// follow each other let their new nodes start together, those form one batch ahead of them.
func (d *data) layOutSteps(stages []*storepb.Stage, spec *pb.JobSpec) []step {
	var canaries, rest []step
	k, wanted := kindOf(spec), int(wire.RolloutOf(spec).GetCanary())
	shared := -1 // the index in rest of the step that new nodes join
	takeCanaries := func(stage *storepb.Stage, nodes []string) []string {
		first := min(wanted, len(nodes))
		wanted -= first
		canaries = append(canaries, newStep("canaries of "+stage.Name, nodes[:first], batchSize(stage, len(nodes)), false))
		return nodes[first:]
	}
	for _, stage := range stages {
		together := stage.NewTogether || d.version < 2
		var nodes, fresh []string
		for _, id := range stage.Nodes {
			if together && k.isNewNode(spec, d.nodes[id]) {
				fresh = append(fresh, id)
			} else {
				nodes = append(nodes, id)
			}
		}
		size := batchSize(stage, len(nodes))
		nodes = takeCanaries(stage, nodes)
		if d.version >= 2 {
			fresh = takeCanaries(stage, fresh)
		}
		if !together {
			shared = -1
		} else {
			if shared < 0 {
				shared, rest = len(rest), append(rest, step{})
			}
			fresh = append(rest[shared].nodes, fresh...)
			rest[shared] = newStep("nodes that have never converged", fresh, len(fresh), true)
		}
		rest = append(rest, newStep(stage.Name, nodes, size, false))
	}
	return slices.DeleteFunc(slices.Concat(canaries, rest), func(s step) bool { return s.Nodes == 0 })
}

func batchSize(stage *storepb.Stage, nodes int) int {
	switch {
	case stage.Batch > 0:
		return int(stage.Batch)
	case stage.Percent > 0:
		return (nodes*int(stage.Percent) + 99) / 100
	}
	return nodes
}

// PreviewSteps returns how a job would go through its stages if it began now.
func (s *State) PreviewSteps(stages []*storepb.Stage, spec *pb.JobSpec) (steps []*pb.Leg) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, step := range s.layOutSteps(stages, spec) {
		steps = append(steps, step.Leg)
	}
	return steps
}

func batchesIn(step *pb.Leg) int32 { return (step.Nodes + step.Batch - 1) / step.Batch }

// currentStep returns the step of the current batch.
func currentStep(state *storepb.RolloutState) *pb.Leg {
	batch := state.Batch
	for _, step := range state.Steps {
		batch -= batchesIn(step)
		if batch <= 0 {
			return step
		}
	}
	return nil
}

func describeBatch(state *storepb.RolloutState) string {
	var total int32
	for _, step := range state.Steps {
		total += batchesIn(step)
	}
	return fmt.Sprintf("batch %d of %d (%s)", state.Batch, total, currentStep(state).GetName())
}
