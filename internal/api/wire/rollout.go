package wire

import (
	"errors"

	pb "kmaster/proto/kmaster/v1"
)

// A rollout belongs to its job, but version 1 knows only Apply.rollout. No other file uses either field.

// RolloutOf returns how a job spreads over its nodes, or nil if it does not say.
func RolloutOf(spec *pb.JobSpec) *pb.Rollout {
	if rollout := spec.GetRollout(); rollout != nil {
		return rollout
	}
	return spec.GetApply().GetRollout()
}

// SetRollout gives a job a rollout, or none. The job must have its work already: an apply's rollout goes where masters
// and clients of every version read it.
func SetRollout(spec *pb.JobSpec, rollout *pb.Rollout) {
	if apply := spec.GetApply(); apply != nil {
		spec.Rollout, apply.Rollout = nil, rollout
	} else {
		spec.Rollout = rollout
	}
}

// NormalizeRollout moves the rollout of a caller's job to where SetRollout puts it. It refuses a job with two, and
// undo for work that cannot be undone.
func NormalizeRollout(spec *pb.JobSpec) error {
	rollout := RolloutOf(spec)
	switch {
	case rollout == nil:
		return nil
	case spec.Rollout != nil && spec.GetApply().GetRollout() != nil:
		return errors.New("the job has a rollout and so has its apply: give only one")
	case spec.GetApply() == nil && (rollout.Rollback || rollout.ConfirmWithin.AsDuration() != 0):
		return errors.New("only an apply can be undone, so this job can have neither rollback nor confirm_within")
	}
	SetRollout(spec, rollout)
	return nil
}
