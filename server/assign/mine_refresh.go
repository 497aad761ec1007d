package assign

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"sync"

	"kmaster/internal/api/minedata"
	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/pillar"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// RefreshSource returns the pillar by which a node refreshes outside an apply, or nil: that of its latest one. In a call,
// which may be nil, a node that has had none goes by the fleet default, and a workflow's step by that workflow's revision.
func (m *Mine) RefreshSource(node *storepb.Node, call *storepb.Job) (source *storepb.Desired) {
	if sources := sourcesOf(node); len(sources) > 0 {
		source = slices.MaxFunc(sources, func(a, b *storepb.Desired) int { return cmp.Compare(a.Sequence, b.Sequence) })
	} else if call != nil {
		source = m.assigner.CallSource(node)
	}
	if revision := m.assigner.state.WorkflowRecord(call.GetStep().GetWorkflow()).GetSpec().GetRevision(); revision != "" && revision != source.GetRevision() {
		return &storepb.Desired{Revision: revision}
	}
	return source
}

// PillarForRefresh returns what a node needs to run the functions of a source. That is none of its secrets.
func (m *Mine) PillarForRefresh(ctx context.Context, node *storepb.Node, source *storepb.Desired) (*pb.FetchMinePillarResponse, error) {
	response := &pb.FetchMinePillarResponse{Roles: node.Roles, Provider: node.Provider, Number: node.Number, Addresses: node.Addresses}
	if source == nil {
		return response, nil
	}
	published, err := m.publishedIn(ctx, node, source)
	if err != nil || len(published) == 0 && node.Mine == nil {
		return response, err
	}
	err = m.assigner.evaluate(ctx, func(ctx context.Context) error {
		grains, err := grainsOf(node)
		if err != nil {
			return err
		}
		_, data, err := m.assigner.pillarOf(ctx, grains, source, pillar.Keys{})
		if err != nil {
			return err
		}
		meter, holder := budget.From(ctx), &pb.Assignment{}
		meter.Spend(meter.Measure(data).Structure)
		err = setPillar(holder, value.MapScalars(data, maskSecret).(*value.Dict), meter)
		response.Pillar = holder.Pillar
		return err
	})
	return response, err
}

// maskSecret keeps a secret's type, so that the node knows a result to be made from one.
func maskSecret(v value.Value) value.Value {
	if _, isSecret := v.(value.Secret); isSecret {
		return value.NewSecret(value.Masked)
	}
	return v
}

// WithholdSecrets takes from a change the new values that have a secret of the node's pillars, and returns their names.
// Outside an apply a node does not know its secrets, and so cannot tell by itself.
func (m *Mine) WithholdSecrets(ctx context.Context, node *storepb.Node, change *pb.MineChange) (withheld []string) {
	mask := sync.OnceValue(func() value.Mask { return m.assigner.CallMask(ctx, node) })
	for _, entry := range change.GetEntries() {
		if len(entry.Value) == 0 || bytes.Equal(entry.Value, minedata.Entry(node.Mine, entry.Name).GetValue()) {
			continue
		}
		result, _ := minedata.Decode(entry.Value) // the change has been checked
		found := false
		value.MapScalars(result, func(v value.Value) value.Value {
			text, _ := v.(string)
			found = found || mask().Text(text) != text
			return v
		})
		if found {
			entry.Value, withheld = nil, append(withheld, entry.Name)
		}
	}
	return withheld
}
