package mine

import (
	"fmt"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// Allow is an entry's allow_tgt. Without a Target, every node may read the entry.
type Allow struct{ Target, TargetType string }

// Reader judges which entries one node may read.
type Reader struct {
	Grains    *value.Dict
	Unvouched bool
	Groups    target.Groups

	verdicts map[Allow]bool
}

// May reports whether the node may read an entry. It is an error if only the node's own word says so.
func (r *Reader) May(allow Allow) (bool, error) {
	if verdict, known := r.verdicts[allow]; known || allow.Target == "" {
		return verdict || !known, nil
	}
	verdict, err := r.judge(allow)
	if err != nil {
		return false, fmt.Errorf("allow_tgt in mine_functions: %w", err)
	}
	if r.verdicts == nil {
		r.verdicts = map[Allow]bool{}
	}
	r.verdicts[allow] = verdict
	return verdict, nil
}

func (r *Reader) judge(allow Allow) (bool, error) {
	expr, err := target.Matcher{Name: allow.TargetType}.Parse(allow.Target, r.Groups)
	if err != nil {
		return false, err
	}
	node := target.Node{ID: value.Str(r.Grains.Get("id")), Grains: r.Grains}
	if matches, err := expr.Match(node); err != nil || !matches && !expr.NeedsPillar() {
		return false, err
	}
	matches, fact, err := expr.Decide(node, func(fact string) bool { return !target.IsFixedGrain(fact) || fact == target.FactID && r.Unvouched })
	switch fact {
	case "":
		return matches, err
	case target.FactID:
		return false, fmt.Errorf("%.200q selects by ID, and %s", expr, nodefacts.NotVouched(node.ID))
	}
	return false, fmt.Errorf("%.200q selects by %.80q, which a node can sway; select by role:, provider: or ID", expr, fact)
}
