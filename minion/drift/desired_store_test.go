package drift

import (
	"os"
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/base/durable"
)

func TestANewerHoldIsRefusedUntouchedAndADamagedOneHolds(t *testing.T) {
	m := open(t)
	for _, damaged := range []string{"", "why", "kminion-hold 1\n"} {
		if err := os.WriteFile(m.store.holdFile().Path, []byte(damaged), 0o600); err != nil || !strings.Contains(m.store.hold(), "damaged") {
			t.Errorf("%q holds for %q; %v", damaged, m.store.hold(), err)
		}
	}
	if err := m.store.setHold("two\nlines"); err != nil || m.store.hold() != "two\nlines" {
		t.Errorf("the hold is %q; %v", m.store.hold(), err)
	}

	const newer = "kminion-hold 2 and more"
	if err := os.WriteFile(m.store.holdFile().Path, []byte(newer), 0o600); err != nil {
		t.Fatal(err)
	}
	_, openErr := Open(m.Config)
	for _, err := range []error{openErr, m.store.setHold(""), m.store.setHold("ours")} {
		if !durable.IsNewer(err) {
			t.Errorf("not refused: %v", err)
		}
	}
	node := m.applyLocally(t.Context(), report.NodeOK, func() {})
	if left, _ := os.ReadFile(m.store.holdFile().Path); string(left) != newer || !strings.Contains(node.Errors.Error(), "upgrade kminion") {
		t.Errorf("the file is %q after %+v", left, node)
	}
}
