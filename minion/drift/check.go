package drift

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/sls"
	"kmaster/internal/salt/value"
	"kmaster/minion/converge"
	"kmaster/minion/engine"
	"kmaster/minion/store/filecache"
	pb "kmaster/proto/kmaster/v1"
)

// finding is a state that differs, or of which a check could not tell.
type finding struct {
	report.State
	waits bool // a repair has found that it needs a master
}

// stateResult is how one state went in a run.
type stateResult struct {
	key key
	report.State
}

// check looks at the states that depend on the triggers. It reports false if it was cut short; the triggers then stand.
func (m *Monitor) check(ctx context.Context, raised []trigger) bool {
	defer m.busyAfter(2*time.Second, "a check is running")()
	all := m.index == nil || m.fault != nil || slices.Contains(raised, everything)
	m.files.renew(raised)
	only := m.index.affected(append(m.files.follow(m.triggers.watched()), raised...))
	chosen, seen := func(state key) bool { return all || only[state] }, index{}
	outcomes, err := m.run(ctx, engine.CheckDrift, chosen, seen)
	if ctx.Err() != nil {
		m.triggers.raise(raised...)
		return false
	}
	if err != nil && m.fault == nil {
		m.Log.Error("cannot check for drift", "error", public(err))
	}
	cost := costOfNoNews
	m.fault = err
	if err == nil {
		m.watch(seen, all)
		if m.updateFindings(chosen, outcomes) {
			cost = costOfNews
		}
	}
	m.triggers.charge(raised, cost, time.Now())
	if all && err == nil {
		m.checked = time.Now()
	}
	if all || err != nil || m.files.failure != nil && time.Until(m.nextFull) > fallbackInterval {
		m.scheduleFull()
	}
	return true
}

// updateFindings replaces the findings of the chosen states, and reports whether that makes a difference.
func (m *Monitor) updateFindings(chosen func(key) bool, outcomes []stateResult) bool {
	before := maps.Clone(m.findings)
	maps.DeleteFunc(m.findings, func(state key, _ *finding) bool { return chosen(state) })
	for _, o := range outcomes {
		if o.Status == report.OK || o.Status == report.Skipped {
			continue
		}
		o.State = truncate(o.State)
		if old := before[o.key]; old != nil && reflect.DeepEqual(old.State, o.State) {
			m.findings[o.key] = old
			continue
		}
		m.findings[o.key] = &finding{State: o.State}
		if before[o.key] == nil && o.Status == report.Changed {
			m.Log.Warn("drift", "state", o.ID, "function", o.Function)
		}
	}
	return !maps.Equal(before, m.findings)
}

// run runs the chosen states of the desired state. If seen is not nil, it gets their dependencies.
func (m *Monitor) run(ctx context.Context, mode engine.Mode, chosen func(key) bool, seen index) (outcomes []stateResult, err error) {
	kept, err := m.store.load()
	desired := kept.State
	m.revision = desired.GetRevision()
	if desired == nil {
		return nil, err
	}
	passes := []map[string]*pb.Value{desired.Mine}
	if len(desired.LaterParts) > 0 {
		passes = append(passes, desired.LaterMine)
	}
	for pass, answers := range passes {
		job, err := m.jobOf(desired, answers)
		if err != nil {
			return outcomes, err
		}
		job.Mode, job.WantDependencies = mode, seen != nil
		job.Only = func(chunk *sls.Chunk) bool {
			return slices.Contains(desired.LaterParts, chunk.SLS) == (pass > 0) && chosen(keyOf(chunk))
		}
		outcome := converge.Run(ctx, job)
		if seen != nil {
			seen.add(outcome.Dependencies, m.unwatched())
		}
		for i, chunk := range outcome.Chunks {
			outcomes = append(outcomes, stateResult{keyOf(chunk), outcome.States[i]})
		}
		if err := outcome.Errors.Err(); err != nil {
			return outcomes, err
		}
	}
	return outcomes, nil
}

func (m *Monitor) jobOf(desired *pb.DesiredState, answers map[string]*pb.Value) (converge.Job, error) {
	files, filesErr := filecache.Load(m.Cache, desired.States, func([]string) error {
		return errors.New("a file of the desired state is not in this node's cache; an apply fetches it")
	}, m.Pinned)
	pillar, pillarErr := wire.DecodeDict(desired.Pillar)
	grains, grainsErr := wire.DecodeDict(desired.Grains)
	var later *value.Dict
	if desired.LaterGrains != nil && grainsErr == nil {
		later, grainsErr = wire.DecodeDict(desired.LaterGrains)
	}
	return converge.Job{
		LaterGrains: later, MineStore: m.MineStore,
		States: files, SLS: desired.Sls, Grains: grains, Pillar: pillar, Root: m.Root, DataDir: m.DataDir, Self: m.Self(),
		Timeout: time.Duration(desired.TimeoutNanoseconds), Mine: replay(answers), Authority: absentMaster{desired.Entitlements},
		GrainsFile: m.GrainsFile, Python: m.Python, Events: m.Events,
	}, errors.Join(filesErr, pillarErr, grainsErr)
}
