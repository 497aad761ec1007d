package wire

import (
	"errors"
	"fmt"

	"kmaster/internal/api/report"
	pb "kmaster/proto/kmaster/v1"
)

// A saved plan is a dry run on the masters, whose results carry fingerprints.

// ExpiredPlan is the error for a plan whose dry run the masters do not have.
func ExpiredPlan(job string) error {
	return fmt.Errorf("the plan's dry run %.64q has been pruned, and its revision may have been too (see --keep-days); save a new plan", job)
}

// CheckPlan says why a job cannot serve as a plan, or returns nil.
func CheckPlan(job *pb.Job) error {
	switch apply := job.GetSpec().GetApply(); {
	case !apply.GetDryRun() || !apply.GetSavePlan():
		return fmt.Errorf("job %s is not a dry run with --save-plan", job.GetId())
	case report.JobStatus(job.Status) != report.JobSucceeded:
		return fmt.Errorf("the dry run %s has not succeeded on all its nodes", job.Id)
	}
	return nil
}

// DecodePlan unpacks one node's part of a plan. It refuses one that cannot be read in full.
func DecodePlan(result *pb.NodeResult) (report.Node, error) {
	node := DecodeResult(result.GetResult())
	switch {
	case result.GetError() != "":
		return node, errors.New(result.Error)
	case len(node.Errors) > 0:
		return node, node.Errors
	case len(node.States) != int(result.GetResult().GetCounts().GetTotal()):
		return node, fmt.Errorf("its changes are past the result limit of %d MiB", MaxDetail>>20)
	}
	return node, nil
}
