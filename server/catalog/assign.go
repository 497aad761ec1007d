package catalog

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/top"
	"kmaster/internal/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/store"
)

const maxAssignment = wire.MaxMessage - 1<<10

// Assign evaluates the pillar and the top file of an apply job for one node.
func (c *Catalog) Assign(ctx context.Context, job *storepb.Job, node *storepb.Node) (*pb.Assignment, error) {
	apply := job.Spec.GetApply()
	assignment := &pb.Assignment{
		Sls: apply.Sls, WholeTop: len(apply.Sls) == 0, DryRun: apply.DryRun, StateTimeout: apply.StateTimeout,
		Roles: node.Roles, Provider: node.Provider, Number: node.Number, Addresses: node.Addresses,
		Revision: apply.Revision, Prune: apply.Prune, Undoable: store.IsUndoable(apply),
	}
	if assignment.Undoable {
		assignment.ConfirmWithin = apply.Rollout.ConfirmWithin
	}
	err := c.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		l, data, err := c.pillarOf(ctx, grains, SourceOf(job), c.keysFor(node, job))
		if err != nil {
			return err
		}
		if assignment.WholeTop {
			if assignment.Sls, err = top.Select(ctx, l.tree, grains, data, l.cache); err != nil {
				return err
			}
		}
		if err := c.entitleAssignment(assignment, apply.Revision, node); err != nil {
			return err
		}
		if job.StagesUnread { // a fault in the top file itself has been reported above, with its position
			return ErrStagesUnread
		}
		if assignment.States, err = l.statesFor(node); err != nil {
			return err
		}
		if assignment.Pillar, err = wire.EncodeValue(data); err != nil {
			return fmt.Errorf("pillar: %w", err)
		}
		if proto.Size(assignment) > maxAssignment {
			return fmt.Errorf("this node's pillar is past the pillar limit of %d MiB", wire.MaxMessage>>20)
		}
		return nil
	})
	return assignment, err
}
