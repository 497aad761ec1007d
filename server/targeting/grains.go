package targeting

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/target"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/assign"
	"kmaster/server/dispatch"
)

// RefreshForStages returns a job's nodes with their current grains, if those decide their stages.
func (s *Selector) RefreshForStages(ctx context.Context, nodes []*storepb.Node, source *storepb.Desired) ([]*storepb.Node, error) {
	nodes, stale, err := s.refreshGrains(ctx, nodes, s.Assigner.StageTargets(source.Revision)...)
	warnOfOldGrains(ctx, "the rollout places", stale)
	return nodes, err
}

// refreshGrains asks only those of nodes whose grains can decide one of some expressions, of which any may be nil.
func (s *Selector) refreshGrains(ctx context.Context, nodes []*storepb.Node, exprs ...*target.Expr) ([]*storepb.Node, map[string]dispatch.StaleGrains, error) {
	return s.askForGrains(ctx, nodes, func(node *storepb.Node) bool {
		return slices.ContainsFunc(exprs, func(expr *target.Expr) bool { return assign.DependsOnGrains(expr, node) })
	})
}

// askForGrains returns nodes, with those that are wanted as they are after being asked.
func (s *Selector) askForGrains(ctx context.Context, nodes []*storepb.Node, wanted func(*storepb.Node) bool) ([]*storepb.Node, map[string]dispatch.StaleGrains, error) {
	var ids []string
	for _, node := range nodes {
		if wanted(node) {
			ids = append(ids, node.Id)
		}
	}
	if len(ids) == 0 {
		return nodes, nil, nil
	}
	stale, err := s.Dispatcher.RefreshGrains(ctx, ids)
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		if current := s.Store.Node(node.Id); current != nil {
			nodes[i] = current
		}
	}
	return nodes, stale, err
}

func warnOfOldGrains(ctx context.Context, what string, stale map[string]dispatch.StaleGrains) {
	byCause := map[string][]string{}
	for id, why := range stale {
		cause := "offline"
		if why.TooOld {
			cause = "an older kminion or master cannot be asked; `kmaster apply --dry-run` renews them"
		} else if why.Fault != "" {
			cause = "no answer"
		}
		byCause[cause] = append(byCause[cause], id)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		wire.Warn(ctx, fmt.Sprintf("%s %s by the grains last reported, which may have changed since (%s)", what, NameSome(byCause[cause]), cause))
	}
}

// WithCurrentGrains asks every one of some nodes for its grains, and returns them as they then are.
func (s *Selector) WithCurrentGrains(ctx context.Context, nodes []*storepb.Node) ([]*storepb.Node, error) {
	nodes, _, err := s.askForGrains(ctx, nodes, func(*storepb.Node) bool { return true })
	return nodes, err
}
