package cluster

import "context"

// AwaitEvent returns once this master has an event after the cursor.
func (s *Store) AwaitEvent(ctx context.Context, cursor uint64) error {
	return s.until(ctx, func() bool { return s.LastCursor() > cursor })
}
