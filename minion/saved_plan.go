package minion

import (
	"kmaster/internal/wire"
	"kmaster/minion/plan"
	pb "kmaster/proto/kmaster/v1"
)

// planOf returns the plan that an assignment holds this node to, or nil. One that is unreadable allows no change.
func planOf(assignment *pb.Assignment) *plan.Plan {
	if assignment.Plan == nil {
		return nil
	}
	return &plan.Plan{States: wire.DecodeResult(assignment.Plan).States}
}
