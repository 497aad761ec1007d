package assign

import (
	"cmp"
	"context"

	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
)

// CallSource returns the tree that a call sees on a node: the one that it has, or else the fleet default, or nil.
func (a *Assigner) CallSource(node *storepb.Node) *storepb.Desired {
	if own := cmp.Or(node.GetBegun(), node.GetDesired()); own != nil {
		return own
	}
	if hotfixes := node.GetHotfixes(); len(hotfixes) > 0 {
		return hotfixes[len(hotfixes)-1].Desired
	}
	fleetDefault, _ := a.state.Defaults()
	return fleetDefault
}

// CallMask is SecretMask, with the secrets that a call gives a node which has no tree of its own.
func (a *Assigner) CallMask(ctx context.Context, nodes ...*storepb.Node) value.Mask {
	return a.maskOf(ctx, nodes, func(node *storepb.Node) []*storepb.Desired {
		if own := sourcesOf(node); len(own) > 0 || node == nil {
			return own
		}
		if source := a.CallSource(node); source != nil {
			return []*storepb.Desired{source}
		}
		return nil
	})
}
