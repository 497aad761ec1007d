package mine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"kmaster/internal/target"
	"kmaster/internal/value"
)

// Node is one member of the fleet. Its grains are asked for only if the query needs them.
type Node struct {
	ID     string
	Grains func() (*value.Dict, error)
}

// Answer calls found with the function's result for each node that the query selects, in the order of nodes.
func Answer(ctx context.Context, query Query, groups target.Groups, nodes []Node, found func(id string, result value.Value) error) error {
	function, err := bind(query)
	if err != nil || query.Target == "" {
		return err
	}
	expr, err := target.Matcher{Name: query.TargetType}.Parse(query.Target, groups)
	if err != nil {
		return err
	}
	if expr.NeedsPillar() {
		return errors.New("a target by pillar is not allowed, as it would let a node probe the pillars of others; select by role or grain")
	}
	byID := slices.Contains([]string{"glob", "pcre", "list"}, query.TargetType)
	for _, node := range nodes {
		grains, selected, err := node.match(expr, byID)
		if err == nil && selected {
			err = found(node.ID, function(grains))
		}
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

// match also returns the grains.
func (n Node) match(expr *target.Expr, byID bool) (grains *value.Dict, selected bool, err error) {
	if byID {
		if selected, err = expr.Match(target.Node{ID: n.ID}); !selected {
			return nil, false, err
		}
	}
	if grains, err = n.Grains(); err != nil {
		return nil, false, fmt.Errorf("%s: %w", n.ID, err)
	}
	if !byID {
		selected, err = expr.Match(target.Node{ID: n.ID, Grains: grains})
	}
	return grains, selected, err
}

// Among returns the source for a fleet whose grains are at hand.
func Among(groups target.Groups, fleet ...*value.Dict) Source {
	nodes := make([]Node, len(fleet))
	for i, grains := range fleet {
		nodes[i] = Node{value.Str(grains.Get("id")), func() (*value.Dict, error) { return grains, nil }}
	}
	return func(ctx context.Context, query Query) (*value.Dict, error) {
		answer := value.NewDict()
		return answer, Answer(ctx, query, groups, nodes, func(id string, result value.Value) error {
			answer.Set(id, value.DeepCopy(result))
			return nil
		})
	}
}
