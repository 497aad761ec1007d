package work

import (
	"kmaster/internal/api/report"
	pb "kmaster/proto/kmaster/v1"
)

// ping asks whether a node answers. The node sends its pong on its stream, even while it runs another job.
type ping struct{ defaults }

// Pong is the result of a ping. It has no detail, since every pong is the same.
func Pong() *pb.Result {
	return &pb.Result{Status: string(report.NodeOK), Counts: &pb.StateCounts{Total: 1}}
}
