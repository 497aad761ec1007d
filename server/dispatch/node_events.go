package dispatch

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

// This file has the leader commit the events of nodes that go offline, come back, start or drift. It compares what the
// masters see with what the feed last said, so a node that only reconnects costs no write.

// observeInterval is how long changes gather before they are committed together.
const observeInterval = 250 * time.Millisecond

// selfReport is what a node has said of itself on its newest stream to one master.
type selfReport struct {
	process  uint64
	started  time.Time             // of that process, by the clock
	drift    *storepb.DriftSummary // nil until a check has ended
	reported time.Time             // when it last changed
}

// Hello notes which process of the node holds the session.
func (s *Session) Hello(hello *pb.Hello) {
	s.report(func(r *selfReport, now time.Time) {
		*r = selfReport{process: hello.Process, started: now.Add(-max(0, hello.Uptime.AsDuration()))}
	})
}

// Drift notes what a report says for certain. The last such word stands while a check runs or fails.
func (s *Session) Drift(latest *pb.DriftReport) {
	counts := latest.Findings.GetCounts()
	inSync := latest.Checked != nil && latest.Findings.GetStatus() != string(report.NodeFailed) && counts.GetFailed() == 0
	if latest.Busy != "" || latest.Revision == "" || counts.GetChanged() == 0 && !inSync {
		return
	}
	summary := &storepb.DriftSummary{Drifted: counts.GetChanged()}
	for _, repair := range latest.Repairs {
		if len(repair.Changed) > 0 && repair.Time.IsValid() {
			summary.Repaired = timestamppb.New(repair.Time.AsTime()) // a copy has no unknown field, which would halt the masters
		}
	}
	s.report(func(r *selfReport, _ time.Time) {
		if !proto.Equal(r.drift, summary) {
			r.drift = summary
		}
	})
}

func (s *Session) report(update func(r *selfReport, now time.Time)) {
	d := s.dispatcher
	d.mu.Lock()
	defer d.mu.Unlock()
	if !s.isNewest() {
		return
	}
	before := s.view.selfReport
	update(&s.view.selfReport, d.clock.now())
	if s.view.selfReport != before {
		s.view.reported = d.clock.now()
		d.changed(s.view)
	}
}

// observation is what the masters see of a node.
type observation struct {
	attached, offline bool // neither holds while it has time to come back
	selfReport             // while it is attached; started is by the wall
}

func (p *presence) observe(node string, offlineAfter time.Duration) observation {
	now := p.clock.now()
	joined, _ := p.livenessOf(node)
	if !joined.attached {
		return observation{offline: now.Sub(latest(joined.absentSince, latest(joined.reconnectBy, p.returnBy))) > offlineAfter}
	}
	// Of several, all but the one that has last had news have died unnoticed.
	var newest *nodeView
	for _, s := range p.nodes[node] {
		if s.attached && (newest == nil || s.reported.After(newest.reported)) {
			newest = s
		}
	}
	seen := observation{attached: true, selfReport: newest.selfReport}
	seen.started = p.clock.read.Add(seen.started.Sub(now))
	return seen
}

// observeNodes commits events for one leader term.
func (d *Dispatcher) observeNodes(ctx context.Context) {
	var nodes []string
	for _, node := range d.Store.Nodes() {
		nodes = append(nodes, node.Id)
	}
	every(ctx, observeInterval, func() {
		if d.Store.ClusterVersion() >= 2 {
			nodes = d.commitChanges(nodes)
		}
	})
}

// commitChanges looks at some nodes and at those with news, and returns the ones to look at again.
func (d *Dispatcher) commitChanges(nodes []string) (again []string) {
	d.mu.Lock()
	if len(nodes)+len(d.unobserved) == 0 || d.followers == nil || !d.checkFollowers() {
		d.mu.Unlock()
		return nodes
	}
	news := d.unobserved
	d.unobserved = map[string]bool{}
	d.mu.Unlock()
	for _, node := range nodes {
		news[node] = true
	}
	var changed []*storepb.NodeCondition
	for _, node := range slices.Sorted(maps.Keys(news)) {
		condition, settled := d.changeOf(node)
		if condition != nil {
			changed = append(changed, condition)
		}
		if !settled {
			again = append(again, node)
		}
	}
	for group := range slices.Chunk(changed, maxGroup) {
		if err := d.addEvents(&storepb.AddEvents{Observed: group}); err != nil {
			d.Log.Warn("cannot commit the events of nodes, and will try again", "error", err)
			break
		}
	}
	return again
}

// changeOf returns a node's new condition, if that makes an event now. A settled node can make none without news.
func (d *Dispatcher) changeOf(node string) (after *storepb.NodeCondition, settled bool) {
	before := d.Store.NodeCondition(node)
	if before == nil {
		return nil, true
	}
	d.mu.Lock()
	seen := d.observe(node, max(d.LostAfter, wire.MaxRedial))
	d.mu.Unlock()
	after = proto.CloneOf(before)
	after.Offline = !seen.attached && (seen.offline || before.Offline)
	if seen.process != 0 && seen.process != before.Process && d.Store.AwaitsStart(node, seen.started) {
		after.Process = seen.process
	}
	if seen.drift != nil {
		after.Drifted, after.Repaired = seen.drift.Drifted, cmp.Or(seen.drift.Repaired, before.Repaired)
	}
	switch {
	case len(fsm.ConditionEvents(before, after)) == 0:
		return nil, seen.attached || before.Offline
	case fsm.IsFlapping(before, time.Now()):
		return nil, false
	}
	return after, false
}

func (d *Dispatcher) addEvents(add *storepb.AddEvents) error {
	return d.Store.Commit(&storepb.Command{Change: &storepb.Command_AddEvents{AddEvents: add}})
}
