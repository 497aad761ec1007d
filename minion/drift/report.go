package drift

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/base/diag"
	"kmaster/internal/base/wait"
	pb "kmaster/proto/kmaster/v1"
)

// These keep a report within wire.MaxDriftReport.
const (
	maxFindings     = 100
	maxFindingBytes = 32 << 10 // of them all, compressed
	maxDiff         = 8 << 10
	maxRepairs      = 10
	maxNames        = 8 // in each list of a repair, and of backoffs
	maxText         = 160
)

// News says that Report has changed.
func (m *Monitor) News() <-chan struct{} { return m.news }

// Report returns what the node knows of its drift. Callers must not change it.
func (m *Monitor) Report() *pb.DriftReport {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.report
}

// busyAfter marks the report as out of date, unless stop is called in time. The next publish takes the mark off.
func (m *Monitor) busyAfter(delay time.Duration, why string) (stop func()) {
	marked := make(chan struct{})
	timer := time.AfterFunc(delay, func() {
		defer close(marked)
		m.mu.Lock()
		defer m.mu.Unlock()
		m.report = proto.CloneOf(m.report)
		m.report.Busy = why
		wait.Signal(m.news)
	})
	return func() {
		if !timer.Stop() {
			<-marked
		}
	}
}

func (m *Monitor) publish() {
	next := &pb.DriftReport{Mode: m.Mode, Revision: m.revision, Findings: m.encodeFindings(), Notices: m.notices(), Repairs: m.repairs}
	if !m.checked.IsZero() {
		next.Checked = timestamppb.New(m.checked)
	}
	if m.triggers.awaitsAll() {
		next.Busy = "a full check is about to run"
	}
	if m.Mode == wire.DriftRepair && m.revision != "" {
		next.Held = brief(m.store.hold())
	}
	for _, state := range slices.Sorted(maps.Keys(m.backoffs)) {
		if f := m.backoffs[state]; f.again && len(next.Fights) < maxNames {
			next.Fights = append(next.Fights, &pb.Fight{State: brief(f.label), Repairs: uint32(f.repairs), Next: timestamppb.New(f.next)})
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !proto.Equal(next, m.report) {
		m.report = next
		wait.Signal(m.news)
	}
}

func (m *Monitor) notices() (notices []string) {
	if err := m.files.failure; err != nil {
		notices = append(notices, brief(fmt.Sprintf("some files are only checked every %s: %v", min(m.Interval, fallbackInterval), err)))
	}
	if lost := time.Unix(m.files.overflowed.Load(), 0); time.Since(lost) < m.Interval {
		notices = append(notices, "inotify's queue overflowed, so all states were checked; see fs.inotify.max_queued_events")
	}
	if err := m.units.failure.Load(); err != nil {
		notices = append(notices, brief(fmt.Sprintf("units are only checked every %s: %v", m.Interval, *err)))
	}
	return notices
}

// encodeFindings lists as many as fit, and counts all.
func (m *Monitor) encodeFindings() *pb.Result {
	if m.fault != nil {
		problem := diag.Problem{Message: cut(m.fault.Error(), maxDiff)}
		if slices.ContainsFunc(diag.From(m.fault), func(p diag.Problem) bool { return p.PrivateFrom > 0 }) {
			problem.PrivateFrom = 1
		}
		return wire.EncodeResult(report.Node{Errors: diag.List{problem}, Status: report.NodeFailed})
	}
	if len(m.findings) == 0 {
		return nil
	}
	states, counts := make([]report.State, 0, len(m.findings)), &pb.StateCounts{Total: uint32(len(m.findings))}
	for _, found := range m.findings {
		state := found.State
		if found.waits {
			state.Comment += ". " + string(errNeedsMaster)
		}
		states = append(states, state)
		if state.Status == report.Changed {
			counts.Changed++
		} else if state.Status != report.Unknown {
			counts.Failed++
		}
	}
	slices.SortFunc(states, func(a, b report.State) int {
		return cmp.Or(cmp.Compare(a.Status, b.Status), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Function, b.Function), cmp.Compare(a.Name, b.Name))
	})
	for listed := min(len(states), maxFindings); ; listed /= 2 {
		if result := wire.EncodeResult(report.Node{States: states[:listed]}); len(result.Detail) <= maxFindingBytes {
			result.Counts = counts
			return result
		}
	}
}

// truncate bounds what is kept of one finding.
func truncate(state report.State) report.State {
	state.Started, state.DurationMS = time.Time{}, 0 // so that the same finding compares equal
	state.Comment, state.Name = cut(state.Comment, maxDiff/4), cut(state.Name, maxDiff/4)
	if diff, ok := state.Changes["diff"].(string); ok {
		state.Changes["diff"] = cut(diff, maxDiff)
	}
	if encoded, _ := json.Marshal(state.Changes); len(encoded) > 2*maxDiff { // EncodeResult reports an error
		state.Changes = report.Changes{"cut": true}
	}
	return state
}

func cut(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + " [cut]"
	}
	return wire.Text(text)
}

// public returns an error as the log may have it: without the text of a private file.
func public(err error) error { return report.Node{Errors: diag.From(err)}.Public().Errors.Err() }

func brief(text string) string { return cut(text, maxText) }

// appendFew ends a list that is too long with an ellipsis.
func appendFew(list []string, text string) []string {
	switch {
	case len(list) < maxNames:
		return append(list, brief(text))
	case len(list) == maxNames:
		return append(list, "...")
	}
	return list
}
