package fsm

import (
	"cmp"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"kmaster/internal/api/event"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// This file turns what the leader sees of nodes into events. The state has what was last said of each node, so that
// no leader says it again.

// A node's condition may change this often at once, and then once in each interval. Later changes wait, and are merged.
const (
	conditionBurst    = 20
	conditionInterval = 3 * time.Minute
)

// NodeCondition returns what the feed last said of a node, for the caller to change. It is nil if the node is not enrolled.
func (s *State) NodeCondition(node string) *storepb.NodeCondition {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return proto.CloneOf(s.conditionOf(node))
}

func (d *data) conditionOf(node string) *storepb.NodeCondition {
	if d.nodes[node] == nil {
		return nil
	}
	return cmp.Or(d.events.conditions[node], &storepb.NodeCondition{Node: node})
}

// IsFlapping reports whether a node has changed too often for another event just now.
func IsFlapping(condition *storepb.NodeCondition, now time.Time) bool {
	return condition.SpentUntil.AsTime().Sub(now) > (conditionBurst-1)*conditionInterval
}

// AwaitsStart reports whether anything would act on a minion's start at that time.
func (s *State) AwaitsStart(node string, started time.Time) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	start := &pb.Event{Type: event.NodeStarted, Node: node, Time: timestamppb.New(started)}
	for _, listener := range eventListeners() {
		if listener.awaits(&s.data, start) {
			return true
		}
	}
	return false
}

// ConditionEvents returns the events that lead from one condition of a node to another.
func ConditionEvents(before, after *storepb.NodeCondition) (events []*pb.Event) {
	add := func(eventType, detail string) {
		events = append(events, &pb.Event{Type: eventType, Node: after.Node, Detail: detail})
	}
	if before.Offline && !after.Offline {
		add(event.NodeOnline, "")
	}
	if before.Process != after.Process {
		add(event.NodeStarted, "")
	}
	// A repair may be over before the leader sees the drift.
	repaired := !proto.Equal(before.Repaired, after.Repaired)
	if before.Drifted == 0 && (after.Drifted > 0 || repaired) {
		add(event.NodeDrifted, describeDrift(after.Drifted))
	}
	if repaired {
		add(event.NodeRepaired, "")
	}
	if after.Drifted == 0 && (before.Drifted > 0 || repaired) {
		add(event.NodeInSync, "")
	}
	if !before.Offline && after.Offline {
		add(event.NodeOffline, "")
	}
	return events
}

func describeDrift(states uint32) string {
	switch states {
	case 0:
		return ""
	case 1:
		return "1 state differs"
	}
	return fmt.Sprintf("%d states differ", states)
}

func (c *change) observe(observed *storepb.NodeCondition) {
	before, now := c.conditionOf(observed.Node), c.now.AsTime()
	if before == nil || IsFlapping(before, now) {
		return
	}
	events := ConditionEvents(before, observed)
	if len(events) == 0 {
		return
	}
	from := before.SpentUntil.AsTime()
	if from.Before(now) {
		from = now
	}
	after := proto.CloneOf(observed)
	after.SpentUntil = timestamppb.New(from.Add(conditionInterval))
	c.events.conditions[after.Node] = after
	for _, e := range events {
		c.emit(e)
	}
}

// emitRemoved comes before a node's record goes, and keeps what decides who may see the event.
func (c *change) emitRemoved(node *storepb.Node) {
	delete(c.events.conditions, node.Id)
	c.emitStored(&storepb.StoredEvent{Event: &pb.Event{Type: event.NodeRemoved, Node: node.Id}, Roles: node.Roles, Provider: node.Provider})
}
