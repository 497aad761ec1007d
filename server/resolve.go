package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/fsm"
)

// draft is a job whose target has been resolved.
type draft struct {
	job              *storepb.Job
	nodes            []string
	matched, offline int
	stages           []*storepb.Stage
	warnings         []string
}

// resolve checks a job, seals its --set values and freezes its list of nodes and their stages.
func (a *operatorAPI) resolve(ctx context.Context, spec *pb.JobSpec, setFrom uint64) (*draft, error) {
	if err := checkSpec(spec); err != nil {
		return nil, err
	}
	d := &draft{job: &storepb.Job{Spec: withoutSet(spec)}}
	var err error
	if d.job.SealedSet, err = a.sealSet(spec.GetApply(), setFrom); err != nil {
		return nil, err
	}
	matched, err := a.adoptPlan(ctx, d.job, spec)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(denied(a.store.CheckWork(userOf(ctx), d.job)), checkTarget(ctx, spec.Target)); err != nil {
		return nil, err
	}
	source, fleet := assign.SourceOf(d.job), a.store.Nodes()
	if matched == nil {
		seen := source
		if spec.GetApply().GetChoice() != "" { // as ChooseRollback has matched them
			seen = nil
		}
		if matched, err = a.selectNodes(ctx, fleet, spec.Target, seen, !spec.SkipOffline); err != nil {
			return nil, err
		}
	}
	if err := a.checkScope(ctx, matched...); err != nil {
		return nil, err
	}
	if err := a.checkNamedSLS(ctx, d.job, matched); err != nil {
		return nil, err
	}
	if spec.SkipOffline {
		if err := a.dispatcher.Refresh(ctx); err != nil {
			return nil, err
		}
	}
	var included []*storepb.Node
	for _, node := range matched {
		online := a.dispatcher.Online(node.Id)
		if !online {
			d.offline++
		}
		if online || !spec.SkipOffline {
			d.nodes, included = append(d.nodes, node.Id), append(included, node)
		}
	}
	d.matched = len(matched)
	d.job.LeftOut = int32(d.matched - len(d.nodes))
	// The fleet default reaches nodes that have yet to join, in anyone's scope.
	d.job.WholeFleet = d.matched == len(fleet) && !fsm.IsLimited(userOf(ctx))
	switch {
	case len(fleet) == 0:
		return nil, errors.New("no node matched, because none is enrolled: see `kmaster token create` and `kminion run`")
	case d.matched == 0:
		return nil, fmt.Errorf("no node matched the target %.200q (%d enrolled)%s", spec.Target, len(fleet), cmp.Or(targetHint(spec.Target), a.nearID(ctx, spec.Target, fleet)))
	case len(d.nodes) == 0:
		return nil, fmt.Errorf("no node matched that is online, and --skip-offline leaves out the %d offline", d.offline)
	}
	if err := a.adoptChoice(ctx, d.job, included); err != nil {
		return nil, err
	}
	if err := a.checkSafeguards(ctx, d.job, included); err != nil || source == nil || !fsm.IsRealApply(spec) {
		return d, err
	}
	if included, err = a.refreshForStages(ctx, included, source); err != nil {
		return nil, err
	}
	d.stages, d.warnings, err = a.catalog.Stages(ctx, included, source, spec.GetApply().Rollout)
	if errors.Is(err, assign.ErrStagesUnread) { // the job then fails on each node, and says where the fault is
		d.job.StagesUnread, err = true, nil
	}
	return d, cmp.Or(err, a.checkNewNodesArePaced(d.stages, spec.GetApply()))
}

func withoutSet(spec *pb.JobSpec) *pb.JobSpec {
	spec = proto.CloneOf(spec)
	if apply := spec.GetApply(); apply != nil {
		apply.Set, apply.SetKeys = nil, keysOf(apply)
	}
	return spec
}

var loneGlob = regexp.MustCompile(`^[^@\s]+$`)

// targetHint is for a target that was meant as a list or a grain, and was read as a glob of IDs.
func targetHint(target string) string {
	key, _, hasKey := strings.Cut(target, ":")
	switch {
	case !loneGlob.MatchString(target) || key == "role" || key == "provider":
		return ""
	case hasKey:
		return "; to match a grain, start with G@"
	case strings.Contains(target, ","):
		return "; to list IDs, start with L@"
	}
	return ""
}

// sealSet returns a job's --set values, sealed. Those that the revision has had before get the same bytes, so that the
// state machine can tell a repeat from a change.
func (a *operatorAPI) sealSet(apply *pb.Apply, from uint64) ([]byte, error) {
	if from == 0 && len(apply.GetSet()) == 0 {
		return nil, nil
	}
	current, previous := a.store.Defaults()
	for _, earlier := range append([]*storepb.Desired{current, previous, a.store.LastApplied(apply.GetRevision())}, a.store.Earlier(apply.GetRevision())...) {
		named := from > 0 && earlier.GetSequence() == from && earlier.Revision == apply.GetRevision() && len(apply.Set) == 0
		if named || from == 0 && a.catalog.SameSet(earlier.GetSealedSet(), apply.Set) {
			return earlier.SealedSet, nil
		}
	}
	if from == 0 {
		return a.catalog.SealSet(apply.Set)
	}
	if apply.GetChoice() != "" { // adoptChoice finds them
		return nil, nil
	}
	return nil, errors.New("the apply to go back to has been superseded meanwhile: run the command again")
}

// checkNewNodesArePaced refuses flags that cluster version 1 would not hold nodes to.
func (a *operatorAPI) checkNewNodesArePaced(stages []*storepb.Stage, apply *pb.Apply) error {
	flags := apply.GetRollout()
	if a.store.ClusterVersion() >= 2 || max(flags.GetBatch(), flags.GetPercent(), flags.GetCanary()) == 0 {
		return nil
	}
	if slices.ContainsFunc(a.store.Legs(stages, apply), func(leg *pb.Leg) bool { return leg.Together && leg.Nodes > 1 }) {
		return a.store.RequireVersion(2, "--batch or --canary on nodes that have never converged")
	}
	return nil
}
