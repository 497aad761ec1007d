package assign

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/top"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// ErrStagesUnread means that a revision's top file could not be read.
var ErrStagesUnread = errors.New("the master could not read the top file's rollout stages when the job was submitted: apply again")

// Stages puts each node in the first stage of a revision's rollout that selects it, and the rest in a last one. Work that
// has no source has only that last one. It returns none if neither the tree nor the flags ask for any. A warning names
// each stage that nodes could opt out of.
func (a *Assigner) Stages(ctx context.Context, nodes []*storepb.Node, source *storepb.Desired, flags *pb.Rollout) (stages []*storepb.Stage, warnings []string, err error) {
	var settings top.Settings
	if source != nil {
		if settings, err = a.settings(source.Revision); err != nil {
			return nil, nil, ErrStagesUnread
		}
	}
	overridden := flags.GetBatch() > 0 || flags.GetPercent() > 0
	if len(settings.Rollout) == 0 && !overridden && flags.GetCanary() == 0 {
		return nil, nil, nil
	}
	others := a.otherNodes(nodes)
	add := func(stage *storepb.Stage, members []*storepb.Node) {
		if overridden {
			stage.Batch, stage.Percent, stage.NewTogether = flags.Batch, flags.Percent, false
			if stage.Limit > 0 {
				stage.Limit = max(stage.Limit, flags.Batch, percentOf(len(members), int(flags.Percent)))
			}
		}
		for _, node := range members {
			stage.Nodes = append(stage.Nodes, node.Id)
		}
		if len(members) > 0 {
			stages = append(stages, stage)
		}
	}
	for i, stage := range settings.Rollout {
		name := fmt.Sprintf("%.80s", stage.Target)
		if err := nodefacts.CheckFixed(stage.Target); err != nil {
			warnings = append(warnings, fmt.Sprintf("%s: a node can choose whether it is in the stage %s, since %v; select by ID, role or provider", stage.Pos, name, err))
		}
		var members []*storepb.Node
		if members, nodes, err = a.split(ctx, nodes, stage.Target, source); err != nil {
			return nil, nil, fmt.Errorf("%s: the stage %s: %w", stage.Pos, name, err)
		}
		limit := int32(min(stage.Batch, math.MaxInt32))
		if stage.Percent > 0 && len(members) > 0 {
			limit = percentOf(len(members)+a.countIn(ctx, others, settings.Rollout[:i+1], source), stage.Percent)
		}
		add(&storepb.Stage{
			Name: name, Batch: int32(min(stage.Batch, len(members))), Percent: int32(stage.Percent), NewTogether: stage.NewTogether, Limit: limit,
		}, members)
	}
	rest := &storepb.Stage{Name: "nodes in no stage"}
	if len(settings.Rollout) == 0 {
		rest.Name = "all nodes"
	}
	add(rest, nodes)
	return stages, warnings, nil
}

func percentOf(nodes, percent int) int32 { return int32((nodes*percent + 99) / 100) }

func (a *Assigner) otherNodes(nodes []*storepb.Node) []*storepb.Node {
	included := map[string]bool{}
	for _, node := range nodes {
		included[node.Id] = true
	}
	return slices.DeleteFunc(a.state.Nodes(), func(node *storepb.Node) bool { return included[node.Id] })
}

// countIn counts the nodes that fall into the last of some stages. Where that would take their pillars, or fails, it
// counts none, which only makes the stage's limit across jobs stricter.
func (a *Assigner) countIn(ctx context.Context, nodes []*storepb.Node, stages []top.Stage, source *storepb.Desired) int {
	var members []*storepb.Node
	for _, stage := range stages {
		if stage.Target.NeedsPillar() {
			return 0
		}
		var err error
		if members, nodes, err = a.split(ctx, nodes, stage.Target, source); err != nil {
			return 0
		}
	}
	return len(members)
}

// SameSet reports whether sealed --set values are these.
func (a *Assigner) SameSet(sealed []byte, set []string) bool {
	opened, err := a.openSet(sealed)
	return err == nil && slices.Equal(opened, set)
}

// CountSet returns how many --set values are sealed.
func (a *Assigner) CountSet(sealed []byte) (int, error) {
	set, err := a.openSet(sealed)
	return len(set), err
}
