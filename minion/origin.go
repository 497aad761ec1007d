package minion

import (
	"crypto/sha256"
	"fmt"

	"google.golang.org/protobuf/proto"

	"kmaster/minion/hotfix"
	pb "kmaster/proto/kmaster/v1"
)

// originOf places a job among the node's hotfixes.
func originOf(job string, assignment *pb.Assignment) hotfix.Origin {
	origin := hotfix.Origin{
		Job: job, Sequence: assignment.Sequence, Revision: assignment.Revision, Automatic: assignment.Automatic, Newest: assignment.Hotfix,
	}
	if assignment.Automatic || !assignment.WholeTop {
		pillar, _ := proto.MarshalOptions{Deterministic: true}.Marshal(assignment.Pillar) // it came as a message
		origin.Inputs = fmt.Sprintf("%.12x", sha256.Sum256(append(pillar, assignment.Revision...)))
	}
	return origin
}
