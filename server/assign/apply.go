package assign

import (
	"context"
	"fmt"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/setkeys"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

const (
	maxAssignment = wire.MaxMessage - 1<<10
	// A message takes this many times the value that it carries.
	encodedFactor = 4
)

var errTooLarge = fmt.Errorf("this node's pillar is past the pillar limit of %d MiB", wire.MaxMessage>>20)

// Assign evaluates the pillar and the top file of an apply job for one node.
func (a *Assigner) Assign(ctx context.Context, job *storepb.Job, node *storepb.Node) (*pb.Assignment, error) {
	apply := job.Spec.GetApply()
	assignment := &pb.Assignment{
		Sls: apply.Sls, WholeTop: len(apply.Sls) == 0, DryRun: apply.DryRun, StateTimeout: apply.StateTimeout,
		Roles: node.Roles, Provider: node.Provider, Number: node.Number, Addresses: node.Addresses,
		Revision: apply.Revision, Prune: apply.Prune, Undoable: fsm.CanUndo(job.Spec), HasMine: node.Mine != nil,
	}
	if assignment.Undoable {
		assignment.ConfirmWithin = wire.RolloutOf(job.Spec).ConfirmWithin
	}
	err := a.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		keys := a.keysFor(node, job)
		var newKeys []string
		if a.checksSetKeys(job) {
			keys.BeforeSet = func(pillar *value.Dict, set []string) { newKeys = setkeys.New(pillar, set) }
		}
		l, data, err := a.pillarOf(ctx, grains, SourceOf(job), keys)
		if err != nil {
			return err
		}
		meter, watch := budget.From(ctx), setkeys.Start(data, newKeys)
		if meter.Measure(data).Text > maxAssignment {
			return errTooLarge
		}
		l.keepSecrets(node, SourceOf(job), value.SecretTexts(data))
		inPillar := meter.Return()
		if assignment.WholeTop {
			if assignment.Sls, err = top.Select(ctx, l.tree, grains, data, l.cache); err != nil {
				return err
			}
		}
		inPillar()
		assignment.NewSetKeys = a.unreadSetKeys(watch, job, node.Id, grains, data)
		assignment.OnFleetChange = nil // this may be a second try
		if err := a.entitleAssignment(assignment, apply.Revision, node); err != nil {
			return err
		}
		if job.StagesUnread { // a fault in the top file itself has been reported above, with its position
			return ErrStagesUnread
		}
		if assignment.States, err = l.statesFor(node); err != nil {
			return err
		}
		return setPillar(assignment, data, meter)
	})
	return assignment, err
}

// setPillar encodes a node's pillar as the last part of its assignment.
func setPillar(assignment *pb.Assignment, data *value.Dict, meter *budget.Meter) (err error) {
	size := meter.Measure(data)
	if size.Text > maxAssignment {
		return errTooLarge
	}
	encoded := size.Structure*encodedFactor + size.Text
	meter.Spend(encoded)
	meter.Keep(encoded)
	if assignment.Pillar, err = wire.EncodeValue(data); err != nil {
		return fmt.Errorf("pillar: %w", err)
	}
	if proto.Size(assignment) > maxAssignment {
		return errTooLarge
	}
	return nil
}

// SourceOf returns the revision and --set values that a job applies, or nil if it applies none.
func SourceOf(job *storepb.Job) *storepb.Desired {
	revision := revisionOf(job)
	if revision == "" {
		return nil
	}
	return &storepb.Desired{Revision: revision, SealedSet: job.SealedSet}
}

// revisionOf returns the revision that a job applies, or "".
func revisionOf(job *storepb.Job) string { return job.Spec.GetApply().GetRevision() }

// stillNeedsEvaluation reports whether a job's nodes may go on to ask the master. Those that are applying a cancelled
// job go on to their end.
func stillNeedsEvaluation(job *storepb.Job) bool {
	return job != nil && job.Finished == nil && (!job.Cancelled || !job.Spec.GetApply().GetDryRun())
}
