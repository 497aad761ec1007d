package nodefacts

import (
	"fmt"

	"kmaster/internal/base/shellquote"
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

// NotVouched says why a node is refused what goes by its ID, and the way forward.
func NotVouched(id string) string {
	return fmt.Sprintf("neither a token's --id nor an admin has vouched for the ID %s; if the machine is what it says, run `kmaster nodes approve %s`",
		id, shellquote.Quote(id))
}

// NeedsVouching reports whether a target's match of the node depends on an ID that nobody has vouched for.
func (f Facts) NeedsVouching(expr *target.Expr) bool {
	if !f.Unvouched {
		return false
	}
	grains := value.NewDict()
	f.Assign(grains)
	_, fact, err := expr.Decide(target.Node{Grains: grains}, func(fact string) bool { return fact == target.FactID })
	return fact != "" || err != nil
}
