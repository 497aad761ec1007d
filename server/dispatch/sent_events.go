package dispatch

import (
	"context"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
)

// maxSentBytes keeps a Raft entry below the size at which it delays heartbeats.
const maxSentBytes = 256 << 10

// SendEvent commits a node's own event, along with any others that have come meanwhile.
func (d *Dispatcher) SendEvent(ctx context.Context, sent *storepb.StoredEvent) error {
	return d.sentEvents.add(ctx, sent)
}

func (d *Dispatcher) commitSentEvents(_ context.Context, events []*storepb.StoredEvent) error {
	for len(events) > 0 {
		count, size := 0, 0
		for count < len(events) && size < maxSentBytes {
			size += proto.Size(events[count])
			count++
		}
		if err := d.addEvents(&storepb.AddEvents{Sent: events[:count]}); err != nil {
			return err
		}
		events = events[count:]
	}
	return nil
}
