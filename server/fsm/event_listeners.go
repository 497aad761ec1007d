package fsm

import pb "kmaster/proto/kmaster/v1"

// eventListener is a part of the state machine that acts on events.
type eventListener struct {
	// handle is called once for each new event, while the command that made it is applied. It must not change the event.
	handle func(c *change, e *pb.Event)
	// awaits reports whether it would act on an event that happened at e.Time. A minion's start is committed only then.
	awaits func(d *data, e *pb.Event) bool
}

// eventListeners is a function because listeners emit events, and a variable could not refer to them.
func eventListeners() []eventListener {
	return []eventListener{
		{handle: countEventForWorkflows, awaits: workflowsAwait},
		{handle: (*change).queueForTriggers, awaits: (*data).awaitedByTrigger},
	}
}
