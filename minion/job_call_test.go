package minion

import (
	"strings"
	"testing"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
)

func TestANodeRefusesACallThatIsWronglyMarked(t *testing.T) {
	for function, want := range map[string]string{"file.remove": "may change this node", "cmd.run": "may change this node", "pillar.get": "needs no tree"} {
		asked, _ := wire.NewCall(function, []value.Value{"/x"}, nil)
		if _, err := functionOf(asked); err != nil {
			t.Errorf("%s, unmarked: %v", function, err)
		}
		asked.ReadsOnly, asked.WithoutTree = true, true
		if _, err := functionOf(asked); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", function, err, want)
		}
	}
}
