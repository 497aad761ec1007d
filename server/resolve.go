package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/catalog"
	"kmaster/server/store"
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
	source, fleet := catalog.SourceOf(d.job), a.store.Nodes()
	if matched == nil {
		if matched, err = a.catalog.Match(ctx, fleet, spec.Target, source); err != nil {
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
	d.job.WholeFleet = d.matched == len(fleet) && !store.IsLimited(userOf(ctx))
	switch {
	case len(fleet) == 0:
		return nil, errors.New("no node matched, because none is enrolled: see `kmaster token create` and `kminion run`")
	case d.matched == 0:
		return nil, fmt.Errorf("no node matched the target %.200q (%d enrolled)%s", spec.Target, len(fleet), targetHint(spec.Target))
	case len(d.nodes) == 0:
		return nil, fmt.Errorf("no node matched that is online, and --skip-offline leaves out the %d offline", d.offline)
	}
	if err := a.checkSafeguards(ctx, d.job, included); err != nil || source == nil || !store.IsRealApply(spec) {
		return d, err
	}
	d.stages, d.warnings, err = a.catalog.Stages(ctx, included, source, spec.GetApply().Rollout)
	if errors.Is(err, catalog.ErrStagesUnread) { // the job then fails on each node, and says where the fault is
		d.job.StagesUnread, err = true, nil
	}
	return d, err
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
