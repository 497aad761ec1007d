package nodefacts

import (
	"errors"
	"fmt"

	"kmaster/internal/salt/target"
)

// CheckFixed returns why a target depends on more than a node's ID, role and provider, or nil.
func CheckFixed(expr *target.Expr) error {
	for _, grain := range expr.Grains() {
		if !target.IsFixedGrain(grain) {
			return fmt.Errorf("a node chooses its own grain %.80q", grain)
		}
	}
	if expr.NeedsPillar() {
		return errors.New("the pillar can depend on grains that a node chooses")
	}
	return nil
}
