package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"
	"strings"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// minRevisionPrefix keeps `kmaster rollback 1`, meant as one step back, from choosing a revision that starts with 1.
const minRevisionPrefix = 4

const (
	stepBackFeature = "a rollback that names no revision"
	shownOfGroup    = 3
)

func (a scopedAPI) ChooseRollback(ctx context.Context, request *pb.ChooseRollbackRequest) (*pb.ChooseRollbackResponse, error) {
	if request.Revision != "" {
		chosen, reason, err := a.namedRollback(request.Revision)
		if err != nil {
			return nil, err
		}
		return a.describeRollback(chosen, reason)
	}
	step, err := a.stepBack(ctx, request)
	if err != nil {
		return nil, err
	}
	response, err := a.describeRollback(step.Destinations[0].Desired, step.Reason)
	response.Choice = digestOf(step)
	if len(step.Destinations) == 1 {
		return response, err
	}
	if protocol, _ := wire.AgreeProtocol(ctx); protocol < 2 {
		return nil, errors.New("these nodes go back to different revisions, which this program cannot ask for: upgrade it, or pass --target")
	}
	for _, to := range step.Destinations {
		response.Groups = append(response.Groups, &pb.RollbackGroup{
			Revision: to.Desired.Revision, Nodes: int32(len(to.Nodes)), Ids: to.Nodes[:min(len(to.Nodes), shownOfGroup)],
		})
	}
	return response, err
}

func (a scopedAPI) describeRollback(chosen *storepb.Desired, reason string) (*pb.ChooseRollbackResponse, error) {
	values, err := a.catalog.CountSet(chosen.SealedSet)
	response := &pb.ChooseRollbackResponse{Revision: a.store.Revision(chosen.Revision), Reason: reason, SetValues: int32(values)}
	if values > 0 {
		response.SetFrom = chosen.Sequence
	}
	return response, err
}

func (a scopedAPI) stepBack(ctx context.Context, request *pb.ChooseRollbackRequest) (fsm.StepBack, error) {
	if err := cmp.Or(a.store.RequireVersion(2, stepBackFeature), checkTarget(ctx, request.Target)); err != nil {
		return fsm.StepBack{}, err
	}
	nodes, err := a.selectNodes(ctx, a.store.Nodes(), request.Target, nil, false)
	if err == nil && request.SkipOffline {
		err = a.dispatcher.Refresh(ctx)
		nodes = slices.DeleteFunc(nodes, func(node *storepb.Node) bool { return !a.dispatcher.Online(node.Id) })
	}
	if err != nil {
		return fsm.StepBack{}, err
	}
	if len(nodes) == 0 {
		return fsm.StepBack{}, fmt.Errorf("no node matched the target %.200q%s", request.Target, targetHint(request.Target))
	}
	return a.store.StepBack(nodes)
}

// digestOf lets a submission tell whether nodes would still go where its user was told.
func digestOf(step fsm.StepBack) string {
	sum := sha256.New()
	for _, to := range step.Destinations {
		fmt.Fprintf(sum, "%s %x %q\n", to.Desired.Revision, to.Desired.SealedSet, to.Nodes)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// adoptChoice gives each node of a rollback the revision that ChooseRollback has named for it.
func (a *operatorAPI) adoptChoice(ctx context.Context, job *storepb.Job, nodes []*storepb.Node) error {
	apply := job.Spec.GetApply()
	if apply.GetChoice() == "" {
		return nil
	}
	if len(apply.Sls) > 0 || apply.SavePlan || apply.Plan != "" || !apply.GoesBack {
		return errors.New("a choice of ChooseRollback is only for a rollback of the whole top file, with no plan")
	}
	step, err := a.store.StepBack(nodes)
	if err != nil {
		return err
	}
	if first := step.Destinations[0].Desired; digestOf(step) != apply.Choice || first.Revision != apply.Revision {
		return errors.New("the nodes or their revisions have changed meanwhile: run the command again")
	}
	for _, to := range step.Destinations {
		part := &storepb.Job{SealedSet: to.Desired.SealedSet, Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: to.Desired.Revision}}}}
		if err := denied(a.store.CheckWork(userOf(ctx), part)); err != nil {
			return err
		}
	}
	job.SealedSet, job.Destinations = step.Destinations[0].Desired.SealedSet, step.Destinations[1:]
	job.WholeFleet = job.WholeFleet && len(job.Destinations) == 0
	return nil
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
