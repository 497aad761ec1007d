package assign

import (
	"context"
	"errors"
	"io/fs"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// This file says whether a revision gives a node anything at all. It decrypts nothing.

// LacksPillar reports whether a revision has neither a pillar file nor a pillar top file.
func (a *Assigner) LacksPillar(revision string) bool {
	l, err := a.load(revision)
	if err != nil || l.tree.PillarData != nil {
		return false
	}
	_, err = l.tree.Pillar.File(tree.TopName)
	return errors.Is(err, fs.ErrNotExist)
}

// HasOwnPillar reports whether an assignment has more of a pillar than --set gives it.
func (a *Assigner) HasOwnPillar(ctx context.Context, job *storepb.Job, node *storepb.Node, assignment *pb.Assignment) (bool, error) {
	overrides, err := a.CountSet(job.SealedSet)
	if keys := wire.DictLen(assignment.Pillar); err != nil || keys == 0 || keys > overrides {
		return keys > 0, err
	}
	return a.givesPillar(ctx, assignment.Revision, node)
}

// MayHaveGivenPillar reports whether an old revision gives a pillar to a node that gets none from the current one,
// or cannot be shown not to.
func (a *Assigner) MayHaveGivenPillar(ctx context.Context, old *pb.Revision, current string, node *storepb.Node) bool {
	now := a.state.Revision(current).GetSnapshot()
	if old.Snapshot.Pillar == now.GetPillar() && proto.Equal(old.Snapshot.PillarData, now.GetPillarData()) && a.LacksPillar(current) {
		return false
	}
	gives, err := a.givesPillar(ctx, old.Id, node)
	return gives || err != nil
}

func (a *Assigner) givesPillar(ctx context.Context, revision string, node *storepb.Node) (gives bool, err error) {
	grains, err := grainsOf(node)
	if err != nil {
		return false, err
	}
	err = a.evaluate(ctx, func(ctx context.Context) error {
		_, data, err := a.pillarOf(ctx, grains, &storepb.Desired{Revision: revision}, pillar.Keys{})
		gives = data.Len() > 0
		return err
	})
	return gives, err
}

// GivesSLS reports whether the top file gives a node any SLS, with its pillar or with an empty one.
func (a *Assigner) GivesSLS(ctx context.Context, source *storepb.Desired, node *storepb.Node, withPillar bool) (gives bool, err error) {
	grains, err := grainsOf(node)
	if err != nil {
		return false, err
	}
	l, err := a.load(source.Revision)
	if err != nil {
		return false, err
	}
	err = a.evaluate(ctx, func(ctx context.Context) (err error) {
		data := value.NewDict()
		if withPillar {
			if _, data, err = a.pillarOf(ctx, grains, source, pillar.Keys{}); err != nil {
				return err
			}
		}
		names, err := top.Select(ctx, l.tree, grains, data, l.cache)
		gives = len(names) > 0
		return err
	})
	return gives, err
}
