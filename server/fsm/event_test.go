package fsm

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/event"
	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

func (s *scenario) feed(query EventQuery) []*pb.Event {
	s.t.Helper()
	events, _, err := s.Events(query)
	must.Succeed(s.t, err)
	return slices.Collect(events)
}

func (s *scenario) wantEvents(query EventQuery, want ...string) {
	s.t.Helper()
	var got []string
	for _, e := range s.feed(query) {
		got = append(got, strings.Join(strings.Fields(e.Type+" "+e.Node+" "+e.Job+" "+e.Status), " "))
	}
	must.EqualItems(s.t, "the events", got, want)
}

func (s *scenario) fromNow() EventQuery { return EventQuery{Since: new(s.LastCursor())} }

func (s *scenario) sendEvent(node string, request uint64, tag, data string) {
	s.do(&storepb.Command{Change: &storepb.Command_AddEvents{AddEvents: &storepb.AddEvents{
		Sent: []*storepb.StoredEvent{{Event: &pb.Event{Type: tag, Node: node, Data: data}, Request: request}},
	}}})
}

func (s *scenario) observed(condition *storepb.NodeCondition) {
	s.do(&storepb.Command{Change: &storepb.Command_AddEvents{AddEvents: &storepb.AddEvents{Observed: []*storepb.NodeCondition{condition}}}})
}

func (s *scenario) wantPruned(query EventQuery) {
	s.t.Helper()
	_, _, err := s.Events(query)
	must.Equal(s.t, "the error's code", wire.CodeOf(err), wire.EventsPruned)
}

func TestAJobOfAnySizeHasTwoEvents(t *testing.T) {
	s := newScenario(t, "a", "b")
	s.join("a")
	job := s.submit("r1", "a", "b")
	s.end(job, "failed", nil)
	s.do(&storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: "b", Request: "x"}}})
	s.reload()
	s.wantEvents(EventQuery{}, "node/joined a", "node/joined b", "job/started "+job+" running", "job/ended "+job+" failed", "node/removed b")
	s.wantEvents(EventQuery{Since: new(uint64(1)), Types: []string{"node/j*", "*/removed"}}, "node/joined b", "node/removed b")
	_, _, err := s.Events(EventQuery{Since: new(uint64(6))})
	must.FailWith(t, err, "no event has the cursor 6")
}

func TestEveryJobStartsOnceAndEndsOnceInTheFeed(t *testing.T) {
	ended := 0
	for seed := range uint64(20) {
		s, g := newScenario(t), &generator{Rand: rand.New(rand.NewPCG(seed, 17)), now: time.Unix(1e9, 0)}
		for range 300 {
			command := g.command(s.State)
			command.User = ""
			_, _ = s.Apply(command), s.Apply(command) // many are refused
		}
		seen := map[string]string{}
		for i, e := range s.feed(EventQuery{}) {
			must.Equal(t, "the cursor", e.Cursor, uint64(i+1))
			seen[e.Job] += e.Type + " "
		}
		for id, j := range s.State.jobs {
			want := "job/started "
			if j.record.Finished != nil {
				want, ended = want+"job/ended ", ended+1
			}
			must.Equal(t, fmt.Sprint("seed ", seed, ", job ", id), seen[id], want)
		}
	}
	must.Equal(t, "some jobs ended", ended > 100, true)
}

func TestAConditionIsReportedOnce(t *testing.T) {
	s := newScenario(t, "a")
	query, repaired := s.fromNow(), timestamppb.New(s.now)
	for _, condition := range []*storepb.NodeCondition{
		{}, {Drifted: 2}, {Drifted: 3}, {Drifted: 3, Offline: true}, {Process: 7}, {Process: 7, Repaired: repaired},
	} {
		condition.Node = "a"
		s.observed(condition)
		s.reload()
		s.observed(condition)
	}
	s.observed(&storepb.NodeCondition{Node: "unknown", Offline: true})
	s.wantEvents(query, "node/drifted a", "node/offline a", "node/online a", "node/started a", "node/in_sync a",
		"node/drifted a", "node/repaired a", "node/in_sync a")
}

func TestAFlappingNodeIsBoundedAndItsLastConditionArrives(t *testing.T) {
	s := newScenario(t, "a")
	query := s.fromNow()
	for i := range 3600 {
		s.now = s.now.Add(time.Second)
		s.observed(&storepb.NodeCondition{Node: "a", Offline: i%2 == 0})
	}
	if count := len(s.feed(query)); count < conditionBurst || count > conditionBurst+int(time.Hour/conditionInterval) {
		t.Errorf("%d events in an hour", count)
	}
	query, s.now = s.fromNow(), s.now.Add(conditionInterval)
	s.observed(&storepb.NodeCondition{Node: "a", Offline: s.NodeCondition("a").Offline, Drifted: 1})
	s.wantEvents(query, "node/drifted a")
}

func TestANodePushesOutOnlyItsOwnEvents(t *testing.T) {
	s := newScenario(t, "quiet", "noisy")
	start := s.fromNow()
	s.sendEvent("quiet", 1, "app/ready", "{}")
	s.sendEvent("quiet", 1, "app/ready", "{}")
	s.sendEvent("removed", 1, "app/ready", "{}")
	before, _, _ := s.Events(start)
	for i := range uint64(600) {
		s.sendEvent("noisy", i, "noise", strings.Repeat(" ", event.MaxData))
	}
	s.reload()
	must.Equal(t, "the log is within its size", s.events.sentBytes <= maxSentBytes, true)
	must.Equal(t, "the newest is kept", s.HasSentEvent("noisy", 599), true)
	must.Equal(t, "what a slow reader has", len(slices.Collect(before)), 1)
	s.wantEvents(EventQuery{Types: []string{"node/*", "app/*"}}, "node/joined quiet", "node/joined noisy", "app/ready quiet")
	s.wantPruned(start)
	s.wantPruned(EventQuery{Since: start.Since, Types: []string{"app/*", "n?ise"}})
	s.wantEvents(EventQuery{Since: start.Since, Types: []string{"app/*"}}, "app/ready quiet")
	s.wantEvents(EventQuery{Since: new(uint64(1)), Types: []string{"node/*"}}, "node/joined noisy")
}

func TestTheOldestBuiltinEventsArePruned(t *testing.T) {
	s := newScenario(t, "a")
	s.sendEvent("a", 1, "app/ready", "{}")
	for s.events.prunedBuiltin == 0 {
		s.events.append(&storepb.StoredEvent{Event: &pb.Event{Type: event.JobStarted}})
	}
	s.reload()
	must.Equal(t, "events", len(s.feed(EventQuery{})), maxBuiltinEvents+1)
	must.Equal(t, "events after the last that was pruned", len(s.feed(EventQuery{Since: &s.events.prunedBuiltin})), maxBuiltinEvents)
	s.wantPruned(EventQuery{Since: new(s.events.prunedBuiltin - 1)})
	s.wantEvents(EventQuery{Since: new(uint64(0)), Types: []string{"app/*"}}, "app/ready a")
}

func TestNoCursorFromBeforeARestoreSkipsEventsSilently(t *testing.T) {
	s := newScenario(t, "a")
	inBackup := s.LastCursor()
	s.restoreFromBackup()
	s.join("b")
	s.wantEvents(EventQuery{}, "node/joined a", "cluster/restored", "node/joined b")
	s.wantPruned(EventQuery{Since: &inBackup})
	s.wantPruned(EventQuery{Since: new(inBackup + 1)})
	s.wantEvents(EventQuery{Since: &s.feed(EventQuery{})[1].Cursor}, "node/joined b")
}

func TestALimitedOperatorSeesOnlyTheirNodesAndJobs(t *testing.T) {
	s := newScenario(t, "web1", "web2", "db1")
	must.Succeed(t, askAs(s.State, BuiltInAdmin, addUserCommand("lim", "lim", Operator, "web*")),
		askAs(s.State, "lim", pingCommand("own", "web1")), askAs(s.State, BuiltInAdmin, pingCommand("other", "web1")))
	for _, node := range []string{"web2", "db1"} {
		s.sendEvent(node, 1, "app/ready", "{}")
		s.do(&storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: &pb.RemoveNodeRequest{Id: node, Request: node}}})
	}
	s.sendEvent("web1", 1, "app/ready", "{}")
	s.wantEvents(EventQuery{User: s.User("lim").User}, "node/joined web1", "job/started own running", "node/removed web2", "app/ready web1")
}

func TestAReaderGetsEveryEventOrIsTold(t *testing.T) {
	s, random := newScenario(t), rand.New(rand.NewPCG(1, 2))
	var sent []*pb.Event
	for i := range 6000 {
		tag := []string{"a", "a/", "a/b", fmt.Sprint("a/b/", i), fmt.Sprint("c/", i)}[random.IntN(5)]
		e := &pb.Event{Type: tag, Node: fmt.Sprint("n", i), Data: strings.Repeat(" ", random.IntN(event.MaxData))}
		s.events.append(&storepb.StoredEvent{Event: e})
		must.Equal(t, "a reader who keeps up is told of a loss", s.events.mayHavePruned(max(e.Cursor, 20)-20, nil), false)
		sent = append(sent, &pb.Event{Type: tag, Cursor: e.Cursor})
	}
	s.reload()
	must.Equal(t, "the log is bounded", s.events.sentBytes <= maxSentBytes && len(s.events.prunedTags) <= maxPrunedTags, true)
	for _, e := range s.feed(EventQuery{}) {
		sent[e.Cursor-1] = nil
	}
	for _, e := range slices.DeleteFunc(sent, func(e *pb.Event) bool { return e == nil }) {
		for _, glob := range []string{e.Type, e.Type[:1] + "*", "?" + e.Type[1:]} {
			must.Equal(t, "a reader of "+glob+" is told", s.events.mayHavePruned(e.Cursor-1, []string{glob}), true)
		}
	}
}
