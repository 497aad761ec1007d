package drift

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// heldByCall ends the reason for a call's hold.
const heldByCall = " may have changed the node by calling states"

// Call is a master's call that applies states, between BeforeCall and After. It never moves the desired state, and
// leaves the undo of an earlier apply possible.
type Call struct {
	m          *Monitor
	paused     paused
	holds      bool
	holdBefore string
	desiredSLS []string // the origins of the desired state's SLS, if the call would render them just as that has
}

// BeforeCall is BeforeApply for a call.
func (m *Monitor) BeforeCall(ctx context.Context, job string, inputs *pb.Assignment, grains *value.Dict) (*Call, error) {
	c := &Call{m: m}
	if m.Mode == wire.DriftOff {
		return c, m.store.desiredFile().Remove() // it is about to go out of date
	}
	c.paused = m.pause()
	if err := c.hold(ctx, job, inputs, grains); err != nil {
		c.paused.resume()
		return nil, err
	}
	return c, nil
}

func (c *Call) hold(ctx context.Context, job string, inputs *pb.Assignment, grains *value.Dict) error {
	if err := c.paused.lockStore(ctx); err != nil {
		return err
	}
	if err := c.m.holdIfBehind(); err != nil {
		return err
	}
	kept, _ := c.m.store.load() // a damaged one is not repaired from
	desired := kept.State
	if desired == nil {
		return nil
	}
	encoded, err := wire.EncodeValue(grains)
	if err != nil {
		return err
	}
	// The call has the mine's answers of today, and a repair those of the apply.
	if desired.States == inputs.GetStates() && proto.Equal(desired.Pillar, inputs.GetPillar()) && proto.Equal(desired.Grains, encoded) &&
		len(desired.Mine)+len(desired.LaterMine) == 0 {
		c.desiredSLS = desired.Rendered
	}
	c.holds, c.holdBefore = true, c.m.store.hold()
	return c.m.store.setHold("job " + job + heldByCall)
}

// After lifts the hold again if the call has changed nothing, or has done only what a repair would. Rendered has the
// SLS that gave the call its states, and is nil if those or their pillar came from its arguments.
func (c *Call) After(node report.Node, rendered []string) error {
	defer c.paused.resume()
	if !c.holds {
		return nil
	}
	if node.MayHaveChanged() {
		c.m.triggers.raise(everything)
		foreign := func(origin string) bool { return !slices.Contains(c.desiredSLS, origin) }
		if node.Status != report.NodeChanged || len(rendered) == 0 || slices.ContainsFunc(rendered, foreign) {
			return nil
		}
	}
	return c.m.store.setHold(c.holdBefore)
}
