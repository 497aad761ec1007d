package drift

import (
	"context"
	"os"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
	"kmaster/minion/converge"
)

func TestANewerHoldIsRefusedUntouchedAndADamagedOneHolds(t *testing.T) {
	m := open(t)
	for _, damaged := range []string{"", "why", "kminion-hold 1\n"} {
		if err := os.WriteFile(m.shelf.holdFile().Path, []byte(damaged), 0o600); err != nil || !strings.Contains(m.shelf.hold(), "damaged") {
			t.Errorf("%q holds for %q; %v", damaged, m.shelf.hold(), err)
		}
	}
	if err := m.shelf.setHold("two\nlines"); err != nil || m.shelf.hold() != "two\nlines" {
		t.Errorf("the hold is %q; %v", m.shelf.hold(), err)
	}

	const newer = "kminion-hold 2 and more"
	if err := os.WriteFile(m.shelf.holdFile().Path, []byte(newer), 0o600); err != nil {
		t.Fatal(err)
	}
	_, openErr := Open(m.Config)
	for _, err := range []error{openErr, m.shelf.setHold(""), m.shelf.setHold("ours")} {
		if !durable.IsNewer(err) {
			t.Errorf("not refused: %v", err)
		}
	}
	node := ApplyLocally(t.Context(), converge.Job{DataDir: m.DataDir, Root: m.Root}, func(context.Context, converge.Job) report.Node {
		return report.Node{Status: report.NodeOK}
	})
	if left, _ := os.ReadFile(m.shelf.holdFile().Path); string(left) != newer || !strings.Contains(node.Errors.Error(), "upgrade kminion") {
		t.Errorf("the file is %q after %+v", left, node)
	}
}
