package minion

import (
	"kmaster/internal/api/wire"
	"kmaster/minion/savedplan"
	pb "kmaster/proto/kmaster/v1"
)

// planOf returns the plan that an assignment holds this node to, or nil. One that is unreadable allows no change.
func planOf(assignment *pb.Assignment) *savedplan.Plan {
	if assignment.Plan == nil {
		return nil
	}
	return &savedplan.Plan{States: wire.DecodeResult(assignment.Plan).States}
}
