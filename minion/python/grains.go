package python

import (
	"context"
	"fmt"

	"kmaster/internal/salt/python/pymodule"
	"kmaster/internal/salt/value"
)

// Grains returns what the functions in the tree's _grains say, or nil if there are none. One that fails is a warning.
func (s *Session) Grains(ctx context.Context) (*value.Dict, error) {
	if len(s.modulesIn(pymodule.Grains)) == 0 {
		return nil, nil
	}
	e := s.newExchange(nil)
	e.forGrains = true
	reply, err := e.ask(ctx, &message{Op: "grains"})
	switch {
	case err != nil && e.child == nil:
		return nil, fmt.Errorf("the tree's %s need Python, and %w", pymodule.Grains, err)
	case err != nil:
		return nil, fmt.Errorf("custom grains: %w", err)
	case reply.Found == nil:
		return nil, errMalformed
	}
	for _, fault := range reply.Found.Faults {
		s.warn("some custom grains are missing: %s", fault)
	}
	return decodeAs[*value.Dict](reply.Value)
}
