package mine

import (
	"fmt"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// Allow is an entry's allow_tgt. Without a Target, every node may read the entry.
type Allow struct{ Target, TargetType string }

// Reader decides which entries one node may read.
type Reader struct {
	Grains    *value.Dict
	Unvouched bool
	Groups    target.Groups

	decided map[Allow]bool
}

// May reports whether the node may read an entry. It is an error if that depends on a grain which the node itself reports.
func (r *Reader) May(allow Allow) (bool, error) {
	if allowed, known := r.decided[allow]; known || allow.Target == "" {
		return allowed || !known, nil
	}
	allowed, err := r.decide(allow)
	if err != nil {
		return false, fmt.Errorf("allow_tgt in mine_functions: %w", err)
	}
	if r.decided == nil {
		r.decided = map[Allow]bool{}
	}
	r.decided[allow] = allowed
	return allowed, nil
}

func (r *Reader) decide(allow Allow) (bool, error) {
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
