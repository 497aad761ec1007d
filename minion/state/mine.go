package state

import (
	"context"

	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
)

// Mine changes what the node publishes. Only an action may call more than Check. Each reports whether the mine has changed.
type Mine interface {
	// Check refuses what could never be published.
	Check(d mine.Definition) error
	// Refresh runs the functions under mine_functions. With clearFirst, all else goes.
	Refresh(ctx context.Context, grains *value.Dict, clearFirst bool) (bool, error)
	// Send runs some functions, whose results stay until they are deleted.
	Send(ctx context.Context, grains *value.Dict, definitions []mine.Definition, clearFirst bool) (bool, error)
	Delete(ctx context.Context, name string) (bool, error)
	Flush(ctx context.Context) (bool, error)
}
