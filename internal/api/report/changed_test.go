package report

import (
	"testing"

	"kmaster/internal/base/diag"
)

func TestARunMayHaveChangedItsNodeUnlessItIsKnownNotTo(t *testing.T) {
	for name, c := range map[string]struct {
		node Node
		want bool
	}{
		"a change":                  {Node{Status: NodeChanged, States: []State{{Status: Changed}}}, true},
		"a change before an error":  {Node{Status: NodeFailed, States: []State{{Status: Changed}}}, true},
		"a state that failed":       {Node{Status: NodeFailed, States: []State{{Status: Failed}}}, true},
		"an interruption":           {Node{Status: NodeInterrupted}, true},
		"nothing to do":             {Node{Status: NodeOK, States: []State{{Status: OK}}}, false},
		"an error before any state": {Node{Status: NodeFailed, Errors: diag.List{{Message: "no such SLS"}}}, false},
		"no answer":                 {Node{Status: NodeUnreachable}, false},
		"an undo":                   {Node{Status: NodeRolledBack, States: []State{{Status: Changed}}}, false},
	} {
		if got := c.node.MayHaveChanged(); got != c.want {
			t.Errorf("after %s: %v", name, got)
		}
	}
}
