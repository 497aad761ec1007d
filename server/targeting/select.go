// Package targeting finds the nodes that a user's target selects, for a job of any kind or for a list.
package targeting

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/assign"
	"kmaster/server/auth"
	"kmaster/server/cluster"
	"kmaster/server/dispatch"
)

// Selector is safe for concurrent use.
type Selector struct {
	Store      *cluster.Store
	Assigner   *assign.Assigner
	Dispatcher *dispatch.Dispatcher
}

// Select resolves a user's target, by the grains that nodes have now and within the user's scope. The source is
// as for Assigner.Match. If strict, it fails when a connected node that the target may have missed does not answer.
func (s *Selector) Select(ctx context.Context, fleet []*storepb.Node, text string, source *storepb.Desired, strict bool) ([]*storepb.Node, error) {
	expr, err := s.Assigner.Parse(text, source)
	if err != nil {
		return nil, err
	}
	nodes, stale, err := s.refreshGrains(ctx, fleet, expr)
	if err != nil {
		return nil, err
	}
	matched, err := s.Assigner.Match(ctx, nodes, text, source)
	if err != nil {
		return nil, err
	}
	if err := auth.CheckScope(ctx, s.Store, matched...); err != nil {
		return nil, err
	}
	if err := s.checkIDs(ctx, expr, nodes); err != nil {
		return nil, err
	}
	for _, node := range matched {
		delete(stale, node.Id) // its claim brings its grains, and the target is checked again
	}
	for _, id := range slices.Sorted(maps.Keys(stale)) {
		if fault := stale[id].Fault; strict && fault != "" {
			return nil, fmt.Errorf("cannot tell whether the target selects %s, as its current grains are unknown: %s. Try again, add `and not %[1]s`, "+
				"or pass --skip-offline to go by its last grains", id, fault)
		}
	}
	warnOfOldGrains(ctx, "the target leaves out", stale)
	return matched, nil
}

// Visible selects nodes for a list, once it is known which are online. A limited operator gets their own, unless
// they ask for others.
func (s *Selector) Visible(ctx context.Context, target string) ([]*storepb.Node, error) {
	if err := auth.CheckTarget(ctx, target); err != nil {
		return nil, err
	}
	if err := s.Dispatcher.Refresh(ctx); err != nil {
		return nil, err
	}
	return s.Select(ctx, s.Store.Nodes(), cmp.Or(target, auth.User(ctx).GetRights().GetTarget()), nil, false)
}

// IDs lists the IDs of nodes.
func IDs(nodes []*storepb.Node) []string {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.Id
	}
	return ids
}
