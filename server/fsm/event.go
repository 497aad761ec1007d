package fsm

import (
	"maps"

	"kmaster/internal/api/event"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// emit appends an event to the feed, and fills in its cursor and time. Listeners get it once the command's own work is done.
func (c *change) emit(e *pb.Event) { c.emitStored(&storepb.StoredEvent{Event: e}) }

func (c *change) emitStored(stored *storepb.StoredEvent) {
	if c.version < 2 {
		return
	}
	e := stored.Event
	e.Time = c.now
	if j := c.jobs[e.Job]; j != nil && j.record.Step != nil {
		e.Workflow, e.Step, e.Trigger = j.record.Step.Workflow, j.record.Step.Id, j.record.Step.Trigger
	}
	c.events.append(stored)
	c.undelivered = append(c.undelivered, e)
}

// deliverEvents gives each new event to the listeners, once and in order, along with those that they cause.
// It reports whether there were any.
func (c *change) deliverEvents() bool {
	delivered := len(c.undelivered) > 0
	for len(c.undelivered) > 0 {
		e := c.undelivered[0]
		c.undelivered = c.undelivered[1:]
		for _, listener := range eventListeners() {
			listener.handle(c, e)
		}
	}
	return delivered
}

// emitJob announces the start or the end of a job. It leaves out the target and the arguments, which may hold a secret.
func (c *change) emitJob(eventType string, j *job) {
	c.emit(&pb.Event{
		Type: eventType, Job: j.record.Id, User: j.record.User, Kind: j.kind.action, Status: string(j.status()), Nodes: maps.Clone(j.counts),
	})
}

// emitRestored moves the cursors past any that the cluster may have given out after its backup. It had fewer than a
// million events a second, so the time will do. A reader with an earlier cursor is told that events are missing.
func (c *change) emitRestored() {
	if c.version < 2 {
		return
	}
	l := &c.events
	l.lastCursor = max(l.lastCursor+1, uint64(c.now.AsTime().UnixMicro()))
	l.prunedBuiltin, l.prunedSent = l.lastCursor, l.lastCursor
	c.emit(&pb.Event{Type: event.ClusterRestored})
}

func (c *change) addEvents(add *storepb.AddEvents) {
	for _, sent := range add.Sent {
		node := sent.Event.GetNode()
		if c.nodes[node] != nil && !c.events.requests[sentRequest{node, sent.Request}] {
			c.emitStored(sent)
		}
	}
	for _, observed := range add.Observed {
		c.observe(observed)
	}
}
