package work

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/blobsync"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
	"kmaster/server/targeting"
)

const maxSpec = 256 << 10

// Jobs is safe for concurrent use.
type Jobs struct {
	Store      *cluster.Store
	Assigner   *assign.Assigner
	Dispatcher *dispatch.Dispatcher
	Selector   *targeting.Selector
	Copies     blobsync.Stores
	Log        *slog.Logger

	fetched fetchedJobs
}

// Request is what a submission and a preview have in common.
type Request interface {
	GetSpec() *pb.JobSpec
	GetSetFrom() uint64
}

// Draft is a job whose target has been resolved, and that has yet to be stored.
type Draft struct {
	Job              *storepb.Job
	Nodes            []*storepb.Node // that it will run on
	Matched, Offline int             // nodes that the target matches, and those of them that are offline
	Stages           []*storepb.Stage
	Warnings         []string

	// A kind may set either as it begins the draft.
	fixedNodes   []*storepb.Node  // in place of those that the target selects
	targetSource *storepb.Desired // the tree by which the target is matched; nil is each node's own

	removes bool // it is a step of on_node_remove
	subset  int  // if not 0, only so many of the nodes
}

// Submit starts a job in the calling user's name, once however often it is asked.
func (j *Jobs) Submit(ctx context.Context, request *pb.SubmitJobRequest) (*pb.Job, error) {
	if err := cmp.Or(wire.CheckID("job", request.Id), wire.NormalizeRollout(request.Spec)); err != nil {
		return nil, err
	}
	// A repeat must succeed even if its target no longer resolves.
	if known := j.repeated(ctx, request); known != nil {
		return known, nil
	}
	d, err := j.Draft(ctx, request)
	if err != nil {
		return nil, err
	}
	d.Job.Id = request.Id
	if err := KindOf(request.Spec).seal(ctx, j, d.Job, d.Nodes); err != nil {
		return nil, err
	}
	if err := j.commit(ctx, d); err != nil && j.repeated(ctx, request) == nil {
		return nil, err
	}
	return j.Store.Job(request.Id), nil
}

func (j *Jobs) commit(ctx context.Context, d *Draft) error {
	submit := &storepb.SubmitJob{Job: d.Job, Nodes: targeting.IDs(d.Nodes), Stages: d.Stages}
	if err := auth.Commit(ctx, j.Store, &storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: submit}}); err != nil {
		return err
	}
	j.Log.Info("job submitted", "job", d.Job.Id, "user", auth.Caller(ctx), "nodes", len(d.Nodes))
	return nil
}

// repeated returns the job that a request has started already, or nil. The state machine cannot tell that of sealed
// arguments, which differ each time that they are sealed.
func (j *Jobs) repeated(ctx context.Context, request *pb.SubmitJobRequest) *pb.Job {
	known := j.Store.Job(request.Id)
	if known == nil || known.User != auth.Caller(ctx) || !auth.MaySee(auth.User(ctx), known) || !KindOf(known.Spec).isRepeat(j, known.Spec, request.Spec) {
		return nil
	}
	return known
}

// Draft checks a job, and freezes its list of nodes and their stages. It fails where Submit would.
func (j *Jobs) Draft(ctx context.Context, request Request) (*Draft, error) {
	d := &Draft{Job: &storepb.Job{}}
	return d, j.complete(ctx, d, request)
}

func (j *Jobs) complete(ctx context.Context, d *Draft, request Request) error {
	spec := request.GetSpec()
	kind := KindOf(spec)
	if err := cmp.Or(wire.NormalizeRollout(spec), checkSize(spec), kind.validate(spec), checkPace(spec)); err != nil {
		return err
	}
	d.Job.Spec = proto.CloneOf(spec)
	if err := kind.begin(ctx, j, d, request); err != nil {
		return err
	}
	if err := cmp.Or(auth.CheckWork(ctx, j.Store, d.Job), auth.CheckTarget(ctx, spec.Target)); err != nil {
		return err
	}
	if err := j.chooseNodes(ctx, d); err != nil {
		return err
	}
	if err := kind.prepare(ctx, j, d.Job, d.Nodes); err != nil {
		return err
	}
	return j.chooseStages(ctx, d)
}

func checkSize(spec *pb.JobSpec) error {
	if proto.Size(spec) > maxSpec {
		return fmt.Errorf("the target, arguments and --set values are past the job size limit of %d KiB", maxSpec>>10)
	}
	return nil
}

// checkPace checks a job's rollout, and its wait for offline nodes.
func checkPace(spec *pb.JobSpec) error {
	rollout := wire.RolloutOf(spec)
	if min(rollout.GetBatch(), rollout.GetPercent(), rollout.GetCanary(), rollout.GetMaxFailures()) < 0 || rollout.GetPercent() > 100 {
		return errors.New("a batch, a number of canaries or a failure budget is negative, or a share is past 100%")
	}
	return cmp.Or(checkDuration(spec.GetWait()), checkDuration(rollout.GetSoak()), checkDuration(rollout.GetConfirmWithin()))
}

func checkDuration(given *durationpb.Duration) error {
	if limit := given.AsDuration(); limit < 0 || limit > dispatch.MaxJobAge {
		return fmt.Errorf("a wait, soak or timeout of %s is negative or past the job time limit of %.0f hours", limit, dispatch.MaxJobAge.Hours())
	}
	return nil
}

// chooseNodes gives a draft at least one node, or fails.
func (j *Jobs) chooseNodes(ctx context.Context, d *Draft) (err error) {
	spec, fleet, matched := d.Job.Spec, j.Store.Nodes(), d.fixedNodes
	if matched == nil {
		if matched, err = j.Selector.Select(ctx, fleet, spec.Target, d.targetSource, !spec.SkipOffline); err != nil {
			return err
		}
	}
	if err := auth.CheckScope(ctx, j.Store, matched...); err != nil {
		return err
	}
	if err := KindOf(spec).checkRights(ctx, j, d.Job, matched); err != nil {
		return err
	}
	if spec.SkipOffline || d.subset > 0 {
		if err := j.Dispatcher.Refresh(ctx); err != nil {
			return err
		}
	}
	if d.subset > 0 && d.removes {
		matched = j.preferInService(matched, d.subset)
	}
	if d.subset > 0 {
		matched = j.chooseSubset(matched, d.subset)
	}
	for _, node := range matched {
		online := j.Dispatcher.Online(node.Id)
		if !online {
			d.Offline++
		}
		if online || !spec.SkipOffline {
			d.Nodes = append(d.Nodes, node)
		}
	}
	d.Matched = len(matched)
	d.Job.LeftOut = int32(d.Matched - len(d.Nodes))
	// The fleet default reaches nodes that have yet to join, in anyone's scope.
	d.Job.WholeFleet = d.Matched == len(fleet) && !auth.IsLimited(ctx)
	switch {
	case len(fleet) == 0:
		return noNodesError{errors.New("no node matched, because none is enrolled: see `kmaster token create` and `kminion run`")}
	case d.Matched == 0:
		hint := cmp.Or(targeting.Hint(spec.Target), j.Selector.NearID(ctx, spec.Target, fleet))
		return noNodesError{fmt.Errorf("no node matched the target %.200q (%d enrolled)%s", spec.Target, len(fleet), hint)}
	case len(d.Nodes) == 0:
		return noNodesError{fmt.Errorf("no node matched that is online, and --skip-offline leaves out the %d offline", d.Offline)}
	}
	return nil
}

// chooseStages follows the job's rollout and, if the job has a tree, that tree's stages.
func (j *Jobs) chooseStages(ctx context.Context, d *Draft) (err error) {
	spec, source, nodes := d.Job.Spec, assign.SourceOf(d.Job), d.Nodes
	if !fsm.FollowsRollout(spec) {
		return nil
	}
	if source != nil {
		if nodes, err = j.Selector.RefreshForStages(ctx, nodes, source); err != nil {
			return err
		}
	}
	d.Stages, d.Warnings, err = j.Assigner.Stages(ctx, nodes, source, wire.RolloutOf(spec))
	if errors.Is(err, assign.ErrStagesUnread) { // the job then fails on each node, and says where the fault is
		d.Job.StagesUnread, err = true, nil
	}
	return cmp.Or(err, j.checkNewNodesArePaced(d.Stages, spec))
}

// checkNewNodesArePaced refuses flags that cluster version 1 would not hold nodes to.
func (j *Jobs) checkNewNodesArePaced(stages []*storepb.Stage, spec *pb.JobSpec) error {
	flags := wire.RolloutOf(spec)
	if j.Store.ClusterVersion() >= 2 || max(flags.GetBatch(), flags.GetPercent(), flags.GetCanary()) == 0 {
		return nil
	}
	if slices.ContainsFunc(j.Store.PreviewSteps(stages, spec), func(step *pb.Leg) bool { return step.Together && step.Nodes > 1 }) {
		return j.Store.RequireVersion(2, "--batch or --canary on nodes that have never converged")
	}
	return nil
}
