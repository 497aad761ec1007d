package assign

import (
	"cmp"
	"context"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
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

// CallInputs evaluates the pillar that a call sees on a node. The job is an apply of the node's CallSource.
func (a *Assigner) CallInputs(ctx context.Context, job *storepb.Job, node *storepb.Node) (*pb.Assignment, error) {
	source := SourceOf(job)
	inputs := &pb.Assignment{Roles: node.Roles, Provider: node.Provider, Number: node.Number, Addresses: node.Addresses, Revision: source.Revision}
	err := a.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		l, data, err := a.pillarOf(ctx, grains, source, a.keysFor(node, job))
		if err != nil {
			return err
		}
		l.keepSecrets(node, source, value.SecretTexts(data))
		if err := a.entitleAssignment(inputs, source.Revision, node); err != nil {
			return err
		}
		inputs.OnFleetChange = nil
		if inputs.States, err = l.statesFor(node); err != nil {
			return err
		}
		return setPillar(inputs, data, budget.From(ctx))
	})
	return inputs, err
}
