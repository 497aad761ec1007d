package client

import (
	"context"
	"errors"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// Rollout is how a job spreads over its nodes, and what happens if it fails. Only an apply can be undone, and with
// the zero value it follows the top file.
type Rollout struct {
	Batch, Percent int // nodes at a time, as a number or as a share of each stage
	Canary         int
	Soak           time.Duration
	MaxFailures    int
	Rollback       bool
	ConfirmWithin  time.Duration
}

func (r Rollout) encode() *pb.Rollout {
	if r == (Rollout{}) {
		return nil
	}
	return &pb.Rollout{
		Batch: clamp(r.Batch), Percent: clamp(r.Percent), Canary: clamp(r.Canary), Soak: durationpb.New(r.Soak),
		MaxFailures: clamp(r.MaxFailures), Rollback: r.Rollback, ConfirmWithin: durationpb.New(r.ConfirmWithin),
	}
}

// RolloutStep is a run of batches within a rollout.
type RolloutStep struct {
	Name         string
	Nodes, Batch int
}

// Steering is what can be done to an open job.
type Steering pb.SteerJobRequest_Action

// The ways to steer a job.
const (
	Cancel = Steering(pb.SteerJobRequest_ACTION_CANCEL)
	Pause  = Steering(pb.SteerJobRequest_ACTION_PAUSE)
	Resume = Steering(pb.SteerJobRequest_ACTION_RESUME)
)

// Steer cancels, pauses or resumes a job, and returns it as it then stands.
func (c *Client) Steer(ctx context.Context, id string, how Steering) (Job, error) {
	response, err := call(ctx, c, c.api.SteerJob, &pb.SteerJobRequest{Id: id, Action: pb.SteerJobRequest_Action(how), Request: pki.NewID()})
	if workflow := response.GetWorkflow(); workflow != nil {
		return workflowOf(workflow).AsJob(), err
	}
	return jobOf(response.GetJob()), err
}

// Earlier is an apply that can be repeated.
type Earlier struct {
	Revision  Revision
	SetFrom   uint64 // for Spec
	SetValues int
	Reason    string  // why it was chosen
	Choice    string  // for Spec
	Groups    []Group // empty if all nodes go to Revision
}

// Group is the nodes that a rollback takes to one revision.
type Group struct {
	Revision string
	Nodes    int
	IDs      []string // the first few
}

// ChooseRollback finds the revision that name is a prefix of. Without a name, it goes one step back for the target.
func (c *Client) ChooseRollback(ctx context.Context, name string, spec Spec) (Earlier, error) {
	response, err := call(ctx, c, c.api.ChooseRollback, &pb.ChooseRollbackRequest{Revision: name, Target: spec.Target, SkipOffline: spec.SkipOffline})
	if err == nil && name == "" && response.Choice == "" {
		err = errors.New("a rollback that names no revision needs protocol 2: upgrade the master, or name one of `kmaster revisions`")
	}
	earlier := Earlier{
		Revision: revisionOf(response.GetRevision(), ""), SetFrom: response.GetSetFrom(),
		SetValues: int(response.GetSetValues()), Reason: response.GetReason(), Choice: response.GetChoice(),
	}
	for _, group := range response.GetGroups() {
		earlier.Groups = append(earlier.Groups, Group{Revision: group.Revision, Nodes: int(group.Nodes), IDs: group.Ids})
	}
	return earlier, err
}
