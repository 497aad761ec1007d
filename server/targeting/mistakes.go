package targeting

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"kmaster/internal/base/suggest"
	"kmaster/internal/salt/target"
	storepb "kmaster/proto/kmaster/store/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
)

// namedNodes is how many nodes a message names.
const namedNodes = 5

// NameSome names the first few of some IDs for a message, and counts the rest. It sorts them.
func NameSome(ids []string) string {
	slices.Sort(ids)
	if len(ids) > namedNodes {
		return fmt.Sprintf("%s and %d more", strings.Join(ids[:namedNodes], ", "), len(ids)-namedNodes)
	}
	return strings.Join(ids, ", ")
}

// checkIDs refuses a target that spells out the ID of no node: the typo would miss a node, or under `not` hit one.
// To a limited operator, a node beyond their scope is like none.
func (s *Selector) checkIDs(ctx context.Context, expr *target.Expr, fleet []*storepb.Node) error {
	user := auth.User(ctx)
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
	named := NameSome(unknown)
	hint := suggest.DidYouMean(unknown[0], known).String()
	if hint == "" {
		hint = Hint(unknown[0]) + "."
	}
	return fmt.Errorf("the target names %s, and %s%s Correct the name or take it out; for a node that need not exist, write a pattern with * or [ ]", named, lack, hint)
}

// knownIDs lists, in the fleet's order, the IDs that the caller may be told.
func (s *Selector) knownIDs(ctx context.Context, fleet []*storepb.Node) ([]string, error) {
	nodes, err := s.Assigner.Match(ctx, fleet, auth.User(ctx).GetRights().GetTarget(), nil)
	return IDs(nodes), err
}

// NearID suggests the ID that a target may have been meant as, for the end of a message.
func (s *Selector) NearID(ctx context.Context, text string, fleet []*storepb.Node) string {
	known, _ := s.knownIDs(ctx, fleet) // then there is no hint
	return suggest.DidYouMean(text, known).String()
}

var loneGlob = regexp.MustCompile(`^[^@\s]+$`)

// Hint is for a target that was meant as a list or a grain, and was read as a glob of IDs.
func Hint(target string) string {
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
