package fsm

import (
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/event"
	"kmaster/internal/salt/target"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// The limits of one trigger. docs/triggers.md states these figures.
const (
	maxWaitingEvents = 10_000
	maxWaitingBytes  = 2 << 20
	// One node may fill only a part of the queue.
	maxWaitingBytesOfNode = maxWaitingBytes / 8
	// maxTakenFromNode ends a loop that nothing else shows, as when a repair makes its node drift again.
	maxTakenFromNode = 120
	takenPeriod      = time.Hour
)

// queueForTriggers gives an event to each trigger that takes it. It then waits there until it is run or skipped,
// whatever becomes of the feed.
func (c *change) queueForTriggers(e *pb.Event) {
	c.followFleetDefault()
	for _, name := range c.triggers.names {
		t := c.triggers.byName[name]
		if t.Trigger.Removed != nil || !c.triggerTakes(t, e) {
			continue
		}
		if t.CountedFrom == nil || c.now.AsTime().Sub(t.CountedFrom.AsTime()) >= takenPeriod {
			t.CountedFrom, t.taken = c.now, map[string]int32{}
		}
		waiting := &storepb.WaitingEvent{Event: e, CausedBy: c.causesOf(e)}
		switch {
		case slices.Contains(waiting.CausedBy, name):
			t.skipEvent(e, SkipLoop, strings.Join(append(waiting.CausedBy, name), " > "))
		case t.Trigger.Stopped != "":
			t.skipEvent(e, SkipStopped, "")
		case t.taken[e.Node] >= maxTakenFromNode:
			t.skipEvent(e, SkipRate, "")
		case !t.hasRoomFor(waiting):
			t.skipEvent(e, SkipFull, "")
		default:
			t.taken[e.Node]++
			t.Waiting, t.waitingBytes = append(t.Waiting, waiting), t.waitingBytes+proto.Size(waiting)
		}
	}
}

func (t *trigger) hasRoomFor(next *storepb.WaitingEvent) bool {
	size := proto.Size(next)
	if len(t.Waiting) >= maxWaitingEvents || t.waitingBytes+size > maxWaitingBytes {
		return false
	}
	if next.Event.Data == "" { // the limit on its rate is then enough
		return true
	}
	for _, waiting := range t.Waiting {
		if waiting.Event.Node == next.Event.Node {
			size += proto.Size(waiting)
		}
	}
	return size <= maxWaitingBytesOfNode
}

// awaitedByTrigger reports whether a trigger that was in force at an event's time takes it.
func (d *data) awaitedByTrigger(e *pb.Event) bool {
	return slices.ContainsFunc(d.triggers.names, func(name string) bool {
		t := d.triggers.byName[name]
		spec := t.spec()
		return t.Trigger.Removed == nil && t.Trigger.Since.AsTime().Before(e.Time.AsTime()) && spec.Event != "" && event.Matches(spec.Event, e) &&
			(spec.Target == "" || selectorOf(spec)(d.nodes[e.Node]))
	})
}

func (c *change) triggerTakes(t *trigger, e *pb.Event) bool {
	spec := t.spec()
	if spec.Event == "" || !event.Matches(spec.Event, e) {
		return false
	}
	if spec.Target == "" {
		return true
	}
	if t.selects == nil {
		t.selects = selectorOf(spec)
	}
	node := c.nodes[e.Node]
	if e.Type == event.NodeRemoved {
		node = c.forgottenNode(e.Node)
	}
	return t.selects(node)
}

// selectorOf relies on package top, which admits only targets that every master matches alike.
func selectorOf(spec *pb.TriggerSpec) func(*storepb.Node) bool {
	groups := target.Groups{}
	for _, group := range spec.Nodegroups {
		groups[group.Name] = group.Words
	}
	expr, err := target.Parse(spec.Target, groups)
	return func(node *storepb.Node) bool {
		if err != nil || node == nil {
			return false
		}
		matches, err := FactsOf(node).Matches(expr)
		return matches && err == nil
	}
}

// causesOf returns the triggers whose workflows have led to an event, the first first.
func (c *change) causesOf(e *pb.Event) []string {
	if e.Workflow == "" {
		return nil
	}
	for _, name := range c.triggers.names {
		for _, run := range c.triggers.byName[name].Trigger.Runs {
			if run.Workflow == e.Workflow {
				return append(slices.Clone(run.CausedBy), name)
			}
		}
	}
	return nil
}

// OccurrenceOf describes an event without its data.
func OccurrenceOf(e *pb.Event) *pb.Occurrence {
	return &pb.Occurrence{Time: e.Time, Type: e.Type, Cursor: e.Cursor, Node: e.Node}
}

func (t *trigger) takeFirstWaiting() *storepb.WaitingEvent {
	first := t.Waiting[0]
	t.Waiting[0] = nil
	t.Waiting, t.waitingBytes = t.Waiting[1:], t.waitingBytes-proto.Size(first)
	return first
}

func (t *trigger) skipWaiting(reason SkipReason, which func(*pb.Event) bool) {
	t.Waiting = slices.DeleteFunc(t.Waiting, func(waiting *storepb.WaitingEvent) bool {
		if !which(waiting.Event) {
			return false
		}
		t.waitingBytes -= proto.Size(waiting)
		t.skipEvent(waiting.Event, reason, "")
		return true
	})
}

func (t *trigger) skipEvent(e *pb.Event, reason SkipReason, detail string) {
	t.noteSkip(&pb.TriggerSkip{Reason: string(reason), Count: 1, First: OccurrenceOf(e), Last: OccurrenceOf(e), Detail: detail})
}
