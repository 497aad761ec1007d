package drift

import (
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"kmaster/internal/report"
	"kmaster/internal/tree"
	"kmaster/internal/value"
	"kmaster/minion/converge"
	pb "kmaster/proto/kmaster/v1"
)

func TestARunThatFailsWithoutReportingItsChangeHoldsRepair(t *testing.T) {
	const touch = "first: {cmd.run: [name: 'touch {{ pillar.mark }}']}\n"
	for name, c := range map[string]struct {
		sls     string
		changes bool
	}{
		"half-way":         {"bad: {test.fail_without_changes: [onlyif: 'touch {{ pillar.mark }}']}", true},
		"panic":            {touch + "boom: test.nop", true},
		"does not compile": {touch + "{{ nope.nope }}", false},
	} {
		s, mark := shelf{dir: t.TempDir()}, filepath.Join(t.TempDir(), "mark")
		if err := s.save(&pb.KeptDesired{State: &pb.DesiredState{}}); err != nil {
			t.Fatal(err)
		}
		node := ApplyLocally(t.Context(), converge.Job{
			States: tree.FromFS(fstest.MapFS{"main.sls": {Data: []byte(c.sls)}}, "states"), SLS: []string{"main"}, DataDir: s.dir,
			Grains: value.NewDict(), Pillar: value.NewDict("mark", mark),
			Progress: func(_, _ int, running string) {
				if running == "boom" {
					panic(running)
				}
			},
		}, converge.Run)
		if _, err := os.Stat(mark); node.Status != report.NodeFailed || (err == nil) != c.changes || (s.hold() != "") != c.changes {
			t.Errorf("%s: the mark: %v; the hold: %q; %+v", name, err, s.hold(), node)
		}
	}
}
