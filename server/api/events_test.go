package api_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/client"
	"kmaster/internal/api/event"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/mastertest"
	"kmaster/test/must"
)

func eventsOf(m *mastertest.Master, glob string) (events []event.Document) {
	must.Succeed(m.T, m.Client().Events(m.Ctx, client.EventQuery{Types: []string{glob}}, func(e event.Document) error {
		events = append(events, e)
		return nil
	}))
	return events
}

func TestAMasterChecksWhatANodeSends(t *testing.T) {
	t.Parallel()
	m := mastertest.New(t)
	node := pb.NewEventServiceClient(m.Dial(m.Enrol("web1")))
	for want, request := range map[string]*pb.SendEventRequest{
		"only masters": {Tag: "node/drifted", Data: "{}"},
		"another node": {Tag: "salt/minion/web2/x", Data: "{}"},
		"mapping":      {Tag: "a", Data: "x"},
		"not running":  {Tag: "a", Data: "{}", Job: m.SubmitApply("web1", "{}")},
	} {
		_, err := node.SendEvent(m.Ctx, request)
		must.FailWith(t, err, want)
	}
	for range 2 {
		must.Get(node.SendEvent(m.Ctx, &pb.SendEventRequest{Request: 1, Tag: "app/up", Data: `{"id":"web2"}`}))
	}
	events := eventsOf(m, "app/*")
	must.Equal(t, "events", len(events), 1)
	must.Equal(t, "the sender", events[0].Node, "web1")

	var err error
	accepted := 0
	for ; err == nil && accepted < 1000; accepted++ {
		_, err = node.SendEvent(m.Ctx, &pb.SendEventRequest{Request: uint64(accepted + 2), Tag: "noise", Data: "{}"})
	}
	must.FailWith(t, err, "past the limit of 100 events")
	must.Equal(t, "events that were accepted", len(eventsOf(m, "noise")), accepted-1)
	must.Get(pb.NewEventServiceClient(m.Dial(m.Enrol("web2"))).SendEvent(m.Ctx, &pb.SendEventRequest{Tag: "app/up", Data: "{}"}))
}

func TestAReaderThatDoesNotReadHoldsUpNobody(t *testing.T) {
	t.Parallel()
	m := mastertest.New(t)
	ctx, cancel := context.WithCancel(m.Ctx)
	defer cancel()
	slow := must.Get(pb.NewEventServiceClient(m.Dial(m.Admin())).ListEvents(ctx, &pb.ListEventsRequest{Follow: true, Types: []string{"big"}}))
	must.Get(slow.Recv())
	node, data := pb.NewEventServiceClient(m.Dial(m.Enrol("web1"))), `{"a":"`+strings.Repeat("a", event.MaxData-10)+`"}`
	const count = 90 // far more than the stream's window holds
	for i := range uint64(count) {
		must.Get(node.SendEvent(m.Ctx, &pb.SendEventRequest{Request: i, Tag: "big", Data: data}))
	}
	must.Equal(t, "another reader's events", len(eventsOf(m, "big")), count)
	received := 0
	for received < count {
		received += len(must.Get(slow.Recv()).Events)
	}
	must.Equal(t, "the slow reader's events", received, count)
}

func TestDriftIsCommittedInGroupsAndNotAgainByANewLeader(t *testing.T) {
	leader, follower, _ := mastertest.StartThree(t)
	const count = 30
	var streams []pb.MinionService_AttachClient
	for i := range count {
		streams = append(streams, must.Get(mastertest.Hello(follower.Ctx, follower.Minion(fmt.Sprint("n", i)), nil)))
	}
	report := func(stream pb.MinionService_AttachClient, drifted uint32) {
		must.Succeed(t, stream.Send(&pb.AttachRequest{Message: &pb.AttachRequest_Drift{Drift: &pb.DriftReport{
			Revision: "r", Checked: timestamppb.Now(), Findings: &pb.Result{Counts: &pb.StateCounts{Changed: drifted}},
		}}}))
	}
	before := leader.Store.Index()
	for _, stream := range streams {
		report(stream, 1)
	}
	must.Eventually(t, "every node has drifted", func() bool { return len(eventsOf(follower, event.NodeDrifted)) == count })
	if commits := leader.Store.Index() - before; commits > count/3 {
		t.Errorf("%d commits", commits)
	}

	leader.Store.HandOver()
	must.Eventually(t, "another master leads", func() bool { return !slices.Contains([]string{"", leader.Store.ID}, follower.Store.Leader()) })
	report(streams[0], 0)
	must.Eventually(t, "a node is in sync", func() bool { return len(eventsOf(leader, event.NodeInSync)) == 1 })
	must.Equal(t, "events of nodes", len(eventsOf(leader, "node/*")), 2*count+1)
}
