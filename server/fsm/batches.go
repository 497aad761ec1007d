package fsm

import (
	"fmt"
	"slices"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// maxNamedSLS bounds what is remembered of a node that never gets the whole top file.
const maxNamedSLS = 256

// leg is a run of batches with its nodes, in order.
type leg struct {
	*pb.Leg
	nodes []string
}

func newLeg(name string, nodes []string, batch int, together bool) leg {
	return leg{&pb.Leg{Name: name, Nodes: int32(len(nodes)), Batch: int32(min(batch, len(nodes))), Together: together}, nodes}
}

// layOut orders a rollout: canaries, then the stages. Canaries keep to their stage's batch size. Where stages that follow
// each other let their new nodes start together, those form one batch ahead of them.
func (d *data) layOut(stages []*storepb.Stage, apply *pb.Apply) []leg {
	var canaries, rest []leg
	wanted, shared := int(apply.GetRollout().GetCanary()), -1
	takeCanaries := func(stage *storepb.Stage, nodes []string) []string {
		first := min(wanted, len(nodes))
		wanted -= first
		canaries = append(canaries, newLeg("canaries of "+stage.Name, nodes[:first], batchSize(stage, len(nodes)), false))
		return nodes[first:]
	}
	for _, stage := range stages {
		together := stage.NewTogether || d.version < 2
		var nodes, fresh []string
		for _, id := range stage.Nodes {
			if together && isNew(d.nodes[id], apply.GetSls()) {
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
				shared, rest = len(rest), append(rest, leg{})
			}
			fresh = append(rest[shared].nodes, fresh...)
			rest[shared] = newLeg("nodes that have never converged", fresh, len(fresh), true)
		}
		rest = append(rest, newLeg(stage.Name, nodes, size, false))
	}
	return slices.DeleteFunc(slices.Concat(canaries, rest), func(l leg) bool { return l.Nodes == 0 })
}

// isNew reports whether a node has yet to run what an apply gives it, so that it has no service to keep up.
func isNew(node *storepb.Node, named []string) bool {
	return node.GetDesired() == nil && !slices.ContainsFunc(named, func(sls string) bool { return slices.Contains(node.GetNamedSls(), sls) })
}

// recordNamed notes named SLS that have succeeded on a node.
func recordNamed(node *storepb.Node, named []string) {
	if node.Desired == nil {
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(node.NamedSls, named))))
		node.NamedSls = all[:min(len(all), maxNamedSLS)]
	}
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

// Legs returns how an apply would go through its stages if it began now.
func (s *State) Legs(stages []*storepb.Stage, apply *pb.Apply) (legs []*pb.Leg) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, leg := range s.layOut(stages, apply) {
		legs = append(legs, leg.Leg)
	}
	return legs
}

func batchesIn(leg *pb.Leg) int32 { return (leg.Nodes + leg.Batch - 1) / leg.Batch }

// legOf returns the leg of the current batch.
func legOf(course *storepb.RolloutState) *pb.Leg {
	batch := course.Batch
	for _, leg := range course.Legs {
		batch -= batchesIn(leg)
		if batch <= 0 {
			return leg
		}
	}
	return nil
}

func describeBatch(course *storepb.RolloutState) string {
	var total int32
	for _, leg := range course.Legs {
		total += batchesIn(leg)
	}
	return fmt.Sprintf("batch %d of %d (%s)", course.Batch, total, legOf(course).GetName())
}

// PreviewSteps returns how a job would go through its stages if it began now.
func (s *State) PreviewSteps(stages []*storepb.Stage, spec *pb.JobSpec) []*pb.Leg {
	return s.Legs(stages, spec.GetApply())
}
