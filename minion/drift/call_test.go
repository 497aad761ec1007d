package drift

import (
	"testing"

	"kmaster/internal/api/report"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func TestACallOfStatesHoldsRepairThroughTheUndoOfAJob(t *testing.T) {
	changed := report.Node{Status: report.NodeChanged}
	for who, call := range map[string]func(*Monitor) error{
		"job later": func(m *Monitor) error {
			return must.Get(m.BeforeCall(t.Context(), "later", &pb.Assignment{}, value.NewDict())).After(changed, nil)
		},
		"kminion call": func(m *Monitor) error {
			return must.Get(BeforeLocalCall(t.Context(), m.DataDir, m.Root)).After(changed)
		},
	} {
		m := drifted(t)
		must.Succeed(t, call(m))
		m.undo(t, "job", func() {})
		must.Equal(t, "the hold", m.store.hold(), who+heldByCall)
	}
}
