package drift

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/system/systemd"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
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
		s, mark := desiredStore{dir: t.TempDir()}, filepath.Join(t.TempDir(), "mark")
		if err := s.save(&pb.KeptDesired{State: &pb.DesiredState{}}); err != nil {
			t.Fatal(err)
		}
		tracked := must.Get(BeforeLocalApply(t.Context(), s.dir, ""))
		node := converge.Run(t.Context(), converge.Job{
			States: treetest.FromMap(map[string]string{"main.sls": c.sls}), SLS: []string{"main"}, DataDir: s.dir,
			Grains: value.NewDict(), Pillar: value.NewDict("mark", mark),
			Progress: func(_, _ int, running string) {
				if running == "boom" {
					panic(running)
				}
			},
		}).Node
		must.Succeed(t, tracked.After(node))
		if _, err := os.Stat(mark); node.Status != report.NodeFailed || (err == nil) != c.changes || (s.hold() != "") != c.changes {
			t.Errorf("%s: the mark: %v; the hold: %q; %+v", name, err, s.hold(), node)
		}
	}
}

// drifted returns a monitor that has found one state to repair.
func drifted(t *testing.T) *Monitor {
	m := open(t)
	m.Mode, m.Log, m.Self, m.Repaired = wire.DriftRepair, slog.New(slog.DiscardHandler), func() *systemd.Self { return nil }, func(context.Context) {}
	m.findings["state"] = &finding{State: report.State{Status: report.Changed}}
	var err error
	m.Cache, err = blob.Open(t.TempDir(), blob.Cache)
	if err == nil {
		err = m.store.save(&pb.KeptDesired{State: &pb.DesiredState{Root: m.Root}, Undoable: "job"})
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// applyLocally calls during in place of a run that ends with the status.
func (m *Monitor) applyLocally(ctx context.Context, status report.NodeStatus, during func()) report.Node {
	tracked, err := BeforeLocalApply(ctx, m.DataDir, m.Root)
	if err != nil {
		return NotRun(ctx, err)
	}
	during()
	node := report.Node{Status: status}
	must.Get(0, tracked.After(node))
	return node
}

// undo calls during in place of an undo that restores everything.
func (m *Monitor) undo(t *testing.T, job string, during func()) {
	tracked, ok := m.BeforeUndo(t.Context(), job)
	must.Equal(t, "the undo may run", ok, true)
	during()
	tracked.After(true)
}

func TestALocalApplyOvertakesNothingThatHasReadTheHold(t *testing.T) {
	for name, start := range map[string]func(m *Monitor, during func()){
		"a repair": func(m *Monitor, during func()) {
			m.Repaired = func(context.Context) { during() }
			m.repair(t.Context())
		},
		"a job": func(m *Monitor, during func()) {
			m.apply(t, "job", &pb.Assignment{}, converge.Job{
				States: treetest.Files("-- main.sls --\nx: test.nop"), SLS: []string{"main"}, DataDir: m.DataDir, Root: m.Root,
				Grains: value.NewDict(), Pillar: value.NewDict(), Progress: func(int, int, string) { during() },
			})
		},
		"an undo":       func(m *Monitor, during func()) { m.undo(t, "job", during) },
		"another apply": func(m *Monitor, during func()) { m.applyLocally(t.Context(), report.NodeOK, during) },
	} {
		m := drifted(t)
		var status report.NodeStatus
		start(m, func() {
			brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
			defer cancel()
			status = m.applyLocally(brief, report.NodeChanged, func() {}).Status
		})
		if status != report.NodeInterrupted {
			t.Errorf("during %s, an apply did not wait, and ended %q", name, status)
		}
	}
}

func TestARepairWaitsForALocalApplyAndGoesByItsOutcome(t *testing.T) {
	for status, want := range map[report.NodeStatus]bool{report.NodeOK: true, report.NodeChanged: false} {
		m, repaired := drifted(t), make(chan bool, 1)
		m.applyLocally(t.Context(), status, func() {
			go func() { repaired <- m.repair(t.Context()) }()
			time.Sleep(20 * time.Millisecond) // a repair that did not wait would be over
		})
		if got := <-repaired; got != want {
			t.Errorf("after an apply that ended %s, repaired is %v", status, got)
		}
	}
}

func TestALocalApplyHoldsRepairThroughTheUndoOfAJob(t *testing.T) {
	m := drifted(t)
	m.applyLocally(t.Context(), report.NodeChanged, func() {})
	m.undo(t, "job", func() {})
	if m.store.hold() != heldLocally {
		t.Errorf("the hold is %q", m.store.hold())
	}
}
