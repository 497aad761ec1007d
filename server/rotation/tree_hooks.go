package rotation

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/cluster"
	"kmaster/server/fsm"
	"kmaster/server/work"
)

// offlineWait is how long an offline node has to turn up, in a workflow's step that does not say.
const offlineWait = time.Minute

// treeSettings is what the fleet's tree says of rotations.
type treeSettings struct {
	source *storepb.Desired // nil if no node has a desired state
	keys   map[string]top.KeyRotation
}

func (t *Tree) settings(ctx context.Context) (settings treeSettings, err error) {
	if settings.source = t.Store.SourceOfHooks(); settings.source == nil {
		return settings, nil
	}
	apply := &pb.JobSpec_Apply{Apply: &pb.Apply{Revision: settings.source.Revision}}
	if err := t.Jobs.FetchRevision(ctx, &storepb.Job{Spec: &pb.JobSpec{Work: apply}}); err != nil {
		return settings, err
	}
	settings.keys, err = t.Assigner.KeyRotation(settings.source.Revision)
	return settings, err
}

// requireEntries refuses a key that nodes hold and of which key_rotation says nothing. Only the tree knows whether
// the key has users that no state reaches, such as pods, and the drop would cut those off.
func (s treeSettings) requireEntries(ids []string, holders map[string][]string) error {
	var missing []string
	for _, id := range ids {
		if _, listed := s.keys[id]; !listed && len(holders[id]) > 0 {
			missing = append(missing, id)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("the applied top.sls.yaml has no entry under key_rotation for %s, so users of the old key that are not states, such as pods, would be cut off: "+
		"add one that names the workflows for them, or `%s: {}` if there are none, and apply; the tree that `kmaster init` writes has those for Kubernetes",
		strings.Join(missing, ", "), missing[0])
}

// hooks lists the workflows that follow a step, each once.
func (s treeSettings) hooks(step Step) (workflows []string) {
	for _, id := range step.Keys {
		key := s.keys[id]
		for _, name := range map[pb.RotationPhase][]top.Name{Trust: key.AfterTrust, Reissue: key.AfterReissue, Drop: key.AfterDrop}[step.Phase] {
			if !slices.Contains(workflows, name.SLS) {
				workflows = append(workflows, name.SLS)
			}
		}
	}
	return workflows
}

func (t *Tree) draftHook(ctx context.Context, source *storepb.Desired, sls string) (*work.WorkflowDraft, error) {
	return t.Jobs.DraftWorkflow(ctx, work.WorkflowRequest{
		ID: pki.NewID(), BaseSet: source.SealedSet, Spec: &pb.WorkflowSpec{Revision: source.Revision, Sls: sls, Wait: durationpb.New(offlineWait)},
	})
}

// runHooks runs a step's workflows one after another. One that failed before the rotation was resumed runs again.
func (t *Tree) runHooks(ctx context.Context, step Step) ([]*pb.RotationWait, error) {
	open := fsm.OpenStep(step.Rotation)
	for _, hook := range open.Hooks { // even if the tree has dropped it since
		switch run := t.Store.Workflow(hook.Workflow); {
		case hook.Succeeded, run == nil:
		case run.Finished == nil:
			return hookWait(hook.Sls + ", the workflow " + hook.Workflow), nil
		case run.Status == string(report.JobSucceeded):
			return hookWait(hook.Sls + ", the workflow " + hook.Workflow),
				Commit(t.Store, step.Rotation, &storepb.ChangeRotation{Change: &storepb.ChangeRotation_HookSucceeded{HookSucceeded: hook.Workflow}})
		case !run.Finished.AsTime().Before(step.Rotation.Resumed.AsTime()):
			return nil, Fail("the workflow %s ended %s: see `kmaster jobs show %s`", hook.Sls, run.Status, hook.Workflow)
		}
	}
	settings, err := t.settings(ctx)
	if err != nil {
		return nil, err
	}
	for _, sls := range settings.hooks(step) {
		if !fsm.HookOf(open, sls).GetSucceeded() {
			return hookWait(sls), t.startHook(ctx, step, settings.source, sls)
		}
	}
	return nil, nil
}

func hookWait(what string) []*pb.RotationWait { return []*pb.RotationWait{{What: what}} }

func (t *Tree) startHook(ctx context.Context, step Step, source *storepb.Desired, sls string) error {
	draft, err := t.draftHook(ctx, source, sls)
	switch {
	case ctx.Err() != nil, errors.Is(err, cluster.ErrNotCommitted):
		return errors.Join(ctx.Err(), err)
	case err != nil: // the error may quote the tree, which a viewer may not read
		return Fail("the workflow %s does not compile: `kmaster run %[1]s --dry-run` says why", sls)
	}
	return Commit(t.Store, step.Rotation, &storepb.ChangeRotation{Change: &storepb.ChangeRotation_StartHook{StartHook: draft.Submit}})
}
