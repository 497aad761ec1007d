package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/console"
	"kmaster/internal/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/store"
)

// minRevisionPrefix keeps `kmaster rollback 1`, meant as one step back, from choosing a revision that starts with 1.
const minRevisionPrefix = 4

func (a scopedAPI) SteerJob(ctx context.Context, request *pb.SteerJobRequest) (*pb.SteerJobResponse, error) {
	if err := a.checkJob(ctx, request.Id); err != nil {
		return nil, err
	}
	if err := wire.CheckID("request", request.Request); err != nil {
		return nil, err
	}
	if _, known := pb.SteerJobRequest_Action_name[int32(request.Action)]; !known || request.Action == pb.SteerJobRequest_ACTION_UNSPECIFIED {
		return nil, errors.New("a job can only be cancelled, paused or resumed")
	}
	if a.store.Job(request.Id) == nil {
		return nil, noJob(request.Id)
	}
	if err := a.commit(ctx, &storepb.Command{Change: &storepb.Command_SteerJob{SteerJob: request}}); err != nil {
		return nil, err
	}
	return &pb.SteerJobResponse{Job: a.store.Job(request.Id)}, nil
}

func (a scopedAPI) ChooseRollback(ctx context.Context, request *pb.ChooseRollbackRequest) (*pb.ChooseRollbackResponse, error) {
	var chosen *storepb.Desired
	var reason string
	var err error
	if request.Revision != "" {
		chosen, reason, err = a.namedRollback(request.Revision)
	} else {
		chosen, reason, err = a.defaultRollback(ctx, request.Target)
	}
	if err != nil {
		return nil, err
	}
	values, err := a.catalog.CountSet(chosen.SealedSet)
	response := &pb.ChooseRollbackResponse{Revision: a.store.Revision(chosen.Revision), Reason: reason, SetValues: int32(values)}
	if values > 0 {
		response.SetFrom = chosen.Sequence
	}
	return response, err
}

// defaultRollback goes back one step: to the fleet default if some of the target have left it, or else to the one before.
// An apply that changed nothing or was undone counts as a step, or a rollback after it would drop a good revision.
func (a scopedAPI) defaultRollback(ctx context.Context, target string) (*storepb.Desired, string, error) {
	if err := checkTarget(ctx, target); err != nil {
		return nil, "", err
	}
	nodes, err := a.catalog.Match(ctx, a.store.Nodes(), target, nil)
	if err == nil {
		err = a.checkScope(ctx, nodes...)
	}
	current, previous := a.store.Defaults()
	left := slices.DeleteFunc(slices.Clone(nodes), func(node *storepb.Node) bool { return !store.HasLeft(node, current) })
	switch open := a.store.OpenApply(); {
	case err != nil:
		return nil, "", err
	case open != "":
		return nil, "", fmt.Errorf("the apply %s is still open, and what comes before it depends on how it ends: cancel it, wait for it, or name a revision", open)
	case current == nil:
		return nil, "", errors.New("there is no fleet default to go back to: name one of `kmaster revisions`")
	case len(left) > 0:
		return current, "the current fleet default, from which a later apply has moved " + console.Count(len(left), "node"), nil
	case a.store.LastTriedToReplace(current, nodes):
		return current, "the current fleet default, which the last apply did not replace", nil
	case previous == nil:
		return nil, "", errors.New("the fleet default has no earlier one, and no node has left it: name one of `kmaster revisions`")
	}
	return previous, "the fleet default before the current one", nil
}

func (a scopedAPI) namedRollback(name string) (*storepb.Desired, string, error) {
	if len(name) < minRevisionPrefix {
		return nil, "", fmt.Errorf("%q is too short: give at least %d characters of an ID or a git commit in `kmaster revisions`", name, minRevisionPrefix)
	}
	prefix := strings.ToLower(name)
	matches := slices.DeleteFunc(a.store.Revisions(), func(revision *pb.Revision) bool {
		return !strings.HasPrefix(revision.Id, prefix) && !strings.HasPrefix(revision.Snapshot.GetGitCommit(), prefix)
	})
	var applied []*storepb.Desired
	var ids []string
	for _, revision := range matches {
		if last := a.store.LastApplied(revision.Id); last != nil {
			applied, ids = append(applied, last), append(ids, fmt.Sprintf("%.12s", revision.Id))
		}
	}
	switch {
	case len(matches) == 0:
		return nil, "", fmt.Errorf("no revision has an ID or a git commit that starts with %.64q: see `kmaster revisions`", name)
	case len(applied) == 0:
		return nil, "", fmt.Errorf("the revision %.64q has never been applied whole and with success, so there is nothing to go back to", name)
	case len(applied) > 1:
		return nil, "", fmt.Errorf("%.64q could mean %d revisions, such as %s and %s: give more of the ID", name, len(ids), ids[0], ids[1])
	}
	// A later apply to a few nodes must not choose the whole fleet's --set values.
	current, previous := a.store.Defaults()
	for _, fleet := range []*storepb.Desired{current, previous} {
		if fleet.GetRevision() == applied[0].Revision {
			return fleet, "as it was last applied to the whole fleet", nil
		}
	}
	return applied[0], "as it was last applied", nil
}

// sealSet returns a job's --set values, sealed. Those that equal the fleet default's get its bytes, so that the state
// machine can tell a repeat of the default from a change.
func (a *operatorAPI) sealSet(apply *pb.Apply, from uint64) ([]byte, error) {
	current, previous := a.store.Defaults()
	if from == 0 {
		if a.catalog.SameSet(current.GetSealedSet(), apply.GetSet()) {
			return current.GetSealedSet(), nil
		}
		return a.catalog.SealSet(apply.GetSet())
	}
	for _, earlier := range []*storepb.Desired{current, previous, a.store.LastApplied(apply.GetRevision())} {
		if earlier.GetSequence() == from && earlier.Revision == apply.GetRevision() && len(apply.Set) == 0 {
			return earlier.SealedSet, nil
		}
	}
	return nil, errors.New("the apply to go back to has been superseded meanwhile: run the command again")
}

// warnOfNewNodes says so when nodes that have never converged will not keep to the pace that the flags ask for.
func warnOfNewNodes(legs []*pb.Leg, flags *pb.Rollout) []string {
	for _, leg := range legs {
		exceeds := func(limit int32) bool { return limit > 0 && leg.Nodes > limit }
		share := (leg.Nodes*flags.GetPercent() + 99) / 100
		if leg.Together && (exceeds(flags.GetBatch()) || exceeds(share) || exceeds(flags.GetCanary())) {
			return []string{fmt.Sprintf("%d nodes have never converged, and start all at once so that a new cluster can form: "+
				"--batch and --canary do not hold them back. To take fewer at a time, pass --target", leg.Nodes)}
		}
	}
	return nil
}
