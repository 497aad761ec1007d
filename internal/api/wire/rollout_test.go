package wire

import (
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "kmaster/proto/kmaster/v1"
)

func TestARolloutIsStoredWhereTheOldestReaderOfItsJobLooks(t *testing.T) {
	rollout := &pb.Rollout{Batch: 2}
	for name, c := range map[string]struct {
		spec  *pb.JobSpec
		needs uint32
	}{
		"on the apply":  {&pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Rollout: rollout}}}, 0},
		"on its job":    {&pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{}}, Rollout: rollout}, 0},
		"on a ping job": {&pb.JobSpec{Work: &pb.JobSpec_Ping{Ping: &pb.Ping{}}, Rollout: rollout}, 2},
	} {
		if err := NormalizeRollout(c.spec); err != nil || !proto.Equal(RolloutOf(c.spec), rollout) || Needs(c.spec).GetVersion() != c.needs {
			t.Errorf("%s: %v, %v", name, c.spec, err)
		}
	}
}

func TestARolloutThatCannotBeHeededIsRefused(t *testing.T) {
	exec := &pb.JobSpec_Exec{Exec: &pb.Exec{}}
	for name, spec := range map[string]*pb.JobSpec{
		"two":            {Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Rollout: &pb.Rollout{Batch: 1}}}, Rollout: &pb.Rollout{Batch: 2}},
		"rollback":       {Work: exec, Rollout: &pb.Rollout{Rollback: true}},
		"confirm_within": {Work: exec, Rollout: &pb.Rollout{ConfirmWithin: durationpb.New(time.Minute)}},
	} {
		if NormalizeRollout(spec) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}
