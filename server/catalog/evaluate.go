package catalog

import (
	"context"
	"fmt"
	"sync"
	"time"

	"filippo.io/age"
	"google.golang.org/protobuf/proto"

	"kmaster/internal/pillar"
	"kmaster/internal/secret"
	"kmaster/internal/top"
	"kmaster/internal/value"
	"kmaster/internal/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/keyring"
	"kmaster/server/store"
)

const (
	evaluationLimit = time.Minute
	maxAssignment   = wire.MaxMessage - 1<<10
)

func grainsOf(node *storepb.Node) (*value.Dict, error) {
	grains, err := wire.DecodeGrains(node.Grains)
	if err == nil {
		store.FactsOf(node).Assign(grains)
	}
	return grains, err
}

// evaluate runs one node's templates when a slot is free.
func (c *Catalog) evaluate(ctx context.Context, work func(context.Context) error) (err error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() {
		if cause := recover(); cause != nil { // a tree must fail its own job, not the master
			err = fmt.Errorf("the master failed to evaluate the pillar or the top file: %v", cause)
		}
	}()
	limited, cancel := context.WithTimeout(ctx, evaluationLimit)
	defer cancel()
	if err = work(limited); err != nil && limited.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("the pillar and top file are past the evaluation limit of %s", evaluationLimit)
	}
	return err
}

func (c *Catalog) pillarOf(ctx context.Context, grains *value.Dict, source *storepb.Desired, keys pillar.Keys) (*loaded, *value.Dict, error) {
	l, err := c.load(source.GetRevision())
	if err != nil {
		return nil, nil, err
	}
	set, err := c.openSet(source.SealedSet)
	if err != nil {
		return nil, nil, err
	}
	data, err := keys.Compile(ctx, l.tree, grains, set, l.cache)
	return l, data, err
}

// keys decrypt, so they are only for a pillar that goes to its node.
func (c *Catalog) keys() pillar.Keys {
	identity := sync.OnceValues(func() (*age.X25519Identity, error) { return keyring.Identity(c.state, c.seal) })
	return pillar.Keys{Decrypt: func(ciphertext secret.Ciphertext) (string, error) {
		key, err := identity()
		if err != nil {
			return "", err
		}
		return ciphertext.Decrypt(key)
	}}
}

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
		l, data, err := c.pillarOf(ctx, grains, SourceOf(job), c.keys())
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
		assignment.States = l.states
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
