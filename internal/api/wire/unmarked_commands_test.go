package wire

import (
	"testing"

	"kmaster/internal/api/report"
)

func TestTheOutputOfCommandsInAnUnmarkedResultIsPrivate(t *testing.T) {
	node := report.Node{States: []report.State{{
		ID: "s", SLS: "a", Function: "cmd.script", Status: report.Failed, Comment: "it failed", Changes: report.Changes{"stderr": "quokka", "retcode": 3},
	}}}
	markAll(&node)
	if got := node.Public().States[0]; got.Changes["stderr"] != "<private: 1 line>" || got.Changes["retcode"] != 3 || got.Comment != "it failed" {
		t.Errorf("others get %+v", got)
	}
}
