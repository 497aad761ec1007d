package state

import "context"

// EventSender takes a run's own events to a master.
type EventSender interface {
	// Job returns the ID of the job that the run is for, or "" in a repair of drift.
	Job() string
	// Send returns once the event is committed. The data is a JSON object, with the secrets masked.
	Send(ctx context.Context, tag, data string) error
}
