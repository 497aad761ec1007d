package savedplan

import (
	"strings"
	"testing"

	"kmaster/internal/api/report"
	"kmaster/minion/modules"
)

func TestWhatMayDepartFromAPlan(t *testing.T) {
	const same, otherAction, otherContent = "1.2.3.4.5", "1.2.3.4.x", "1.2.3.x.5"
	for _, c := range []struct {
		function          string
		planned, now      report.StateStatus
		fingerprint, want string
	}{
		{"service.running", report.Changed, report.Changed, same, ""},
		{"service.running", report.Changed, report.Changed, otherAction, "would do something else"},
		{"service.running", report.Changed, report.OK, "", "would no longer change"},
		{"service.running", report.Changed, report.Blocked, "", "would now fail"},
		{"pkg.latest", report.Changed, report.Unknown, otherAction, ""},
		{"pkg.latest", report.OK, report.Unknown, same, "may now change"},
		{"cmd.script", report.Unknown, report.OK, "", ""},
		{"cmd.script", report.Unknown, report.Changed, otherAction, ""},
		{"cmd.script", report.Unknown, report.Changed, otherContent, "other content"},
		{"kubernetes.applied", report.Changed, report.OK, "", ""},
		{"kubernetes.applied", report.Changed, report.Changed, otherAction, ""},
		{"kubernetes.applied", report.Changed, report.Changed, otherContent, "other content"},
		{"kubernetes.applied", report.OK, report.Changed, same, "would now change"},
		{"check.http", report.OK, report.Failed, "", ""},
	} {
		var p Plan
		if planned := (report.State{ID: "x", Function: c.function, Status: c.planned, Fingerprint: same}); planned.Changing() {
			p.States = append(p.States, planned)
		}
		got := p.Differences(modules.Catalog(), []report.State{{ID: "x", Function: c.function, Status: c.now, Fingerprint: c.fingerprint}}).Error()
		if !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%+v: %q", c, got)
		}
	}
}
