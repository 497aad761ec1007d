package jobs

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	minionpb "kmaster/proto/kmaster/minion/v1"
)

// Reboot is the latest reboot of a job. Outside the phase Rebooting, only its number counts.
type Reboot struct {
	Number     uint32               // counts the job's reboots; 0 if it has had none
	Boot       string               // the ID of the boot that is to end
	Due        time.Time            // when the shutdown should begin
	Timeout    time.Duration        // from then until the node must be back
	Asked      bool                 // the job has asked for it; otherwise something else shuts the node down
	Started    bool                 // the minion may have started it, and never does so twice
	Checkpoint *minionpb.Checkpoint // where the run goes on; nil if the job's work has ended
}

func (r Reboot) encode() *minionpb.Reboot {
	return &minionpb.Reboot{
		Number: r.Number, Boot: r.Boot, Due: timestamppb.New(r.Due), Timeout: durationpb.New(r.Timeout),
		Asked: r.Asked, Started: r.Started, Checkpoint: r.Checkpoint,
	}
}

func decodeReboot(stored *minionpb.Reboot) Reboot {
	if stored == nil {
		return Reboot{}
	}
	return Reboot{
		Number: stored.Number, Boot: stored.Boot, Due: stored.Due.AsTime(), Timeout: stored.Timeout.AsDuration(),
		Asked: stored.Asked, Started: stored.Started, Checkpoint: stored.Checkpoint,
	}
}
