package work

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
	"kmaster/server/auth"
	"kmaster/server/fsm"
	"kmaster/server/sealed"
	"kmaster/server/targeting"
)

// minRevisionPrefix keeps `kmaster rollback 1`, meant as one step back, from choosing a revision that starts with 1.
const minRevisionPrefix = 4

const (
	stepBackFeature = "a rollback that names no revision"
	shownOfGroup    = 3
)

// ChooseRollback finds the revision that a request names or, if it names none, where one step back takes each node.
func (j *Jobs) ChooseRollback(ctx context.Context, request *pb.ChooseRollbackRequest) (*pb.ChooseRollbackResponse, error) {
	if request.Revision != "" {
		chosen, reason, err := j.namedRollback(request.Revision)
		if err == nil {
			err = j.Assigner.CheckKeyKept(chosen)
		}
		if err != nil {
			return nil, err
		}
		return j.describeRollback(chosen, reason)
	}
	step, err := j.stepBack(ctx, request)
	if err != nil {
		return nil, err
	}
	for _, to := range step.Destinations {
		if err := j.Assigner.CheckKeyKept(to.Desired); err != nil {
			return nil, err
		}
	}
	response, err := j.describeRollback(step.Destinations[0].Desired, step.Reason)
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

func (j *Jobs) describeRollback(chosen *storepb.Desired, reason string) (*pb.ChooseRollbackResponse, error) {
	values, err := j.Assigner.CountSet(chosen.SealedSet)
	response := &pb.ChooseRollbackResponse{Revision: j.Store.Revision(chosen.Revision), Reason: reason, SetValues: int32(values)}
	if values > 0 {
		response.SetFrom = chosen.Sequence
	}
	return response, err
}

func (j *Jobs) stepBack(ctx context.Context, request *pb.ChooseRollbackRequest) (fsm.RollbackChoice, error) {
	if err := cmp.Or(j.Store.RequireVersion(2, stepBackFeature), auth.CheckTarget(ctx, request.Target)); err != nil {
		return fsm.RollbackChoice{}, err
	}
	nodes, err := j.Selector.Select(ctx, j.Store.Nodes(), request.Target, nil, false)
	if err == nil && request.SkipOffline {
		err = j.Dispatcher.Refresh(ctx)
		nodes = slices.DeleteFunc(nodes, func(node *storepb.Node) bool { return !j.Dispatcher.Online(node.Id) })
	}
	if err != nil {
		return fsm.RollbackChoice{}, err
	}
	if len(nodes) == 0 {
		return fsm.RollbackChoice{}, fmt.Errorf("no node matched the target %.200q%s", request.Target, targeting.Hint(request.Target))
	}
	return j.Store.ChooseRollback(nodes)
}

// digestOf lets a submission tell whether nodes would still go where its user was told.
func digestOf(step fsm.RollbackChoice) string {
	sum := sha256.New()
	for _, to := range step.Destinations {
		fmt.Fprintf(sum, "%s %x %q\n", to.Desired.Revision, sealed.ID(to.Desired.SealedSet), to.Nodes)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// adoptChoice gives each node of a rollback the revision that ChooseRollback has named for it.
func (j *Jobs) adoptChoice(ctx context.Context, job *storepb.Job, nodes []*storepb.Node) error {
	apply := job.Spec.GetApply()
	if apply.GetChoice() == "" {
		return nil
	}
	if len(apply.Sls) > 0 || apply.SavePlan || apply.Plan != "" || !apply.GoesBack {
		return errors.New("a choice of ChooseRollback is only for a rollback of the whole top file, with no plan")
	}
	step, err := j.Store.ChooseRollback(nodes)
	if err != nil {
		return err
	}
	if first := step.Destinations[0].Desired; digestOf(step) != apply.Choice || first.Revision != apply.Revision {
		return errors.New("the nodes or their revisions have changed meanwhile: run the command again")
	}
	for _, to := range step.Destinations {
		part := &storepb.Job{SealedSet: to.Desired.SealedSet, Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: to.Desired.Revision}}}}
		if err := auth.CheckWork(ctx, j.Store, part); err != nil {
			return err
		}
	}
	job.SealedSet, job.Destinations = step.Destinations[0].Desired.SealedSet, step.Destinations[1:]
	job.WholeFleet = job.WholeFleet && len(job.Destinations) == 0
	return nil
}

func (j *Jobs) namedRollback(name string) (*storepb.Desired, string, error) {
	if len(name) < minRevisionPrefix {
		return nil, "", fmt.Errorf("%q is too short: give at least %d characters of an ID or a git commit in `kmaster revisions`", name, minRevisionPrefix)
	}
	prefix := strings.ToLower(name)
	matches := slices.DeleteFunc(j.Store.Revisions(), func(revision *pb.Revision) bool {
		return !strings.HasPrefix(revision.Id, prefix) && !strings.HasPrefix(revision.Snapshot.GetGitCommit(), prefix)
	})
	var applied []*storepb.Desired
	var ids []string
	for _, revision := range matches {
		if last := j.Store.LastApplied(revision.Id); last != nil {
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
	current, previous := j.Store.Defaults()
	for _, fleet := range []*storepb.Desired{current, previous} {
		if fleet.GetRevision() == applied[0].Revision {
			return fleet, "as it was last applied to the whole fleet", nil
		}
	}
	return applied[0], "as it was last applied", nil
}
