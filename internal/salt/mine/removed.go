package mine

import (
	"fmt"

	"kmaster/internal/salt/nodefacts"
)

// SelectsRemoved reports whether the target selects a node that was removed, of which only these facts are left.
func (s Search) SelectsRemoved(facts nodefacts.Facts) (bool, error) {
	if s.expr == nil {
		return false, nil
	}
	if err := nodefacts.CheckFixed(s.expr); err != nil {
		return false, fmt.Errorf("a target for %s may use only a node's ID, role and provider: %w", nodefacts.RemovedFunction, err)
	}
	return facts.Matches(s.expr)
}
