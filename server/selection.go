package server

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/target"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/assign"
	"kmaster/server/dispatch"
	"kmaster/server/fsm"
)

// namedNodes is how many nodes a message names.
const namedNodes = 5

// selectNodes resolves a user's target, by the grains that nodes have now and within the user's scope. The source is
// as for catalog.Match. If strict, it fails when a connected node that the target may have missed does not answer.
func (s *Server) selectNodes(ctx context.Context, fleet []*storepb.Node, text string, source *storepb.Desired, strict bool) ([]*storepb.Node, error) {
	expr, err := s.catalog.Parse(text, source)
	if err != nil {
		return nil, err
	}
	nodes, doubts, err := s.refreshGrains(ctx, fleet, expr)
	if err != nil {
		return nil, err
	}
	matched, err := s.catalog.Match(ctx, nodes, text, source)
	if err != nil {
		return nil, err
	}
	if err := s.checkScope(ctx, matched...); err != nil {
		return nil, err
	}
	if err := s.checkIDs(ctx, expr, nodes); err != nil {
		return nil, err
	}
	for _, node := range matched {
		delete(doubts, node.Id) // its claim brings its grains, and the target is checked again
	}
	for _, id := range slices.Sorted(maps.Keys(doubts)) {
		if fault := doubts[id].Fault; strict && fault != "" {
			return nil, fmt.Errorf("cannot tell whether the target selects %s, as its current grains are unknown: %s. Try again, add `and not %[1]s`, "+
				"or pass --skip-offline to go by its last grains", id, fault)
		}
	}
	warnOfOldGrains(ctx, "the target leaves out", doubts)
	return matched, nil
}

// refreshForStages returns a job's nodes with their current grains, if those decide their stages.
func (s *Server) refreshForStages(ctx context.Context, nodes []*storepb.Node, source *storepb.Desired) ([]*storepb.Node, error) {
	nodes, doubts, err := s.refreshGrains(ctx, nodes, s.catalog.StageTargets(source.Revision)...)
	warnOfOldGrains(ctx, "the rollout places", doubts)
	return nodes, err
}

// refreshGrains asks only those of nodes whose grains can decide one of some expressions, of which any may be nil.
func (s *Server) refreshGrains(ctx context.Context, nodes []*storepb.Node, exprs ...*target.Expr) ([]*storepb.Node, map[string]dispatch.Doubt, error) {
	return s.askForGrains(ctx, nodes, func(node *storepb.Node) bool {
		return slices.ContainsFunc(exprs, func(expr *target.Expr) bool { return assign.DependsOnGrains(expr, node) })
	})
}

// askForGrains returns nodes, with those that are wanted as they are after being asked.
func (s *Server) askForGrains(ctx context.Context, nodes []*storepb.Node, wanted func(*storepb.Node) bool) ([]*storepb.Node, map[string]dispatch.Doubt, error) {
	var ids []string
	for _, node := range nodes {
		if wanted(node) {
			ids = append(ids, node.Id)
		}
	}
	if len(ids) == 0 {
		return nodes, nil, nil
	}
	doubts, err := s.dispatcher.RefreshGrains(ctx, ids)
	nodes = slices.Clone(nodes)
	for i, node := range nodes {
		if current := s.store.Node(node.Id); current != nil {
			nodes[i] = current
		}
	}
	return nodes, doubts, err
}

func warnOfOldGrains(ctx context.Context, what string, doubts map[string]dispatch.Doubt) {
	byCause := map[string][]string{}
	for id, doubt := range doubts {
		cause := "offline"
		if doubt.TooOld {
			cause = "an older kminion or master cannot be asked; `kmaster apply --dry-run` renews them"
		} else if doubt.Fault != "" {
			cause = "no answer"
		}
		byCause[cause] = append(byCause[cause], id)
	}
	for _, cause := range slices.Sorted(maps.Keys(byCause)) {
		wire.Warn(ctx, fmt.Sprintf("%s %s by the grains last reported, which may have changed since (%s)", what, nameSome(byCause[cause]), cause))
	}
}

func nameSome(ids []string) string {
	slices.Sort(ids)
	if len(ids) > namedNodes {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:namedNodes], ", "), len(ids)-namedNodes)
	}
	return strings.Join(ids, ", ")
}

// checkIDs refuses a target that spells out the ID of no node: the slip would miss a node, or under `not` hit one.
// To a limited operator, a node beyond their scope is like none.
func (s *Server) checkIDs(ctx context.Context, expr *target.Expr, fleet []*storepb.Node) error {
	user := userOf(ctx)
	// An ID by itself selects its node or visibly nothing, and a scope is not its user's to correct.
	if expr == nil || len(expr.IDs()) == 0 || expr.IDs()[0] == strings.TrimSpace(expr.String()) || expr.String() == user.GetRights().GetTarget() {
		return nil
	}
	lack := "no such node is enrolled"
	if fsm.IsLimited(user) {
		lack = fmt.Sprintf("there is no such node within %q, to which %s is limited", user.Rights.Target, user.Name)
	}
	known, err := s.knownIDs(ctx, fleet)
	if err != nil {
		return err
	}
	var unknown []string
	for _, id := range expr.IDs() {
		if _, found := slices.BinarySearch(known, id); !found {
			unknown = append(unknown, fmt.Sprintf("%.253s", id))
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	named := nameSome(unknown)
	hint := suggest.Hint(unknown[0], known)
	if hint == "" {
		hint = targetHint(unknown[0]) + "."
	}
	return fmt.Errorf("the target names %s, and %s%s Correct the name or take it out; for a node that need not exist, write a pattern with * or [ ]", named, lack, hint)
}

// knownIDs lists, in the fleet's order, the IDs that the caller may be told.
func (s *Server) knownIDs(ctx context.Context, fleet []*storepb.Node) ([]string, error) {
	nodes, err := s.catalog.Match(ctx, fleet, userOf(ctx).GetRights().GetTarget(), nil)
	return idsOf(nodes), err
}

// nearID suggests the ID that a target may have been meant as, for the end of a message.
func (s *Server) nearID(ctx context.Context, text string, fleet []*storepb.Node) string {
	known, _ := s.knownIDs(ctx, fleet) // then there is no hint
	return suggest.Hint(text, known)
}

func idsOf(nodes []*storepb.Node) []string {
	ids := make([]string, len(nodes))
	for i, node := range nodes {
		ids[i] = node.Id
	}
	return ids
}
