package api

import (
	"cmp"
	"context"
	"fmt"

	"kmaster/internal/api/pki"

	"kmaster/internal/api/wire"
	"kmaster/internal/base/sets"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
)

func (s *operatorService) PlanRemoval(ctx context.Context, request *pb.PlanRemovalRequest) (*pb.PlanRemovalResponse, error) {
	if err := wire.CheckName("node ID", request.Id); err != nil {
		return nil, err
	}
	removal, err := s.jobs.PlanRemoval(ctx, request.Id)
	if err != nil {
		return nil, err
	}
	response := &pb.PlanRemovalResponse{OpenWorkflow: s.store.RemovalOf(request.Id), KeysToRotate: s.keysToRotate(removal.Node)}
	if removal.SLS != "" {
		response.Revision, response.Sls = removal.Source.Revision, removal.SLS
	}
	return response, nil
}

// keysToRotate goes by what the node was allowed, and not by what it says that it holds.
func (s *operatorService) keysToRotate(node *storepb.Node) (names []string) {
	if !s.store.HasHadApply(node) && node.LastApply == nil {
		return nil
	}
	revisions := []string{s.store.FleetDefault(), node.Asked.GetRevision()}
	for _, revision := range s.store.RevisionsOn([]string{node.Id}) {
		revisions = append(revisions, revision.Id)
	}
	for _, revision := range sets.Union(revisions) {
		cas, shared, _ := s.assigner.KeysAtRisk(revision, node) // settings that cannot be read have allowed nothing
		names = sets.Union(names, s.madeKeys(cas, shared))
	}
	return names
}

func (s *operatorService) RemoveNode(ctx context.Context, request *pb.RemoveNodeRequest) (*pb.RemoveNodeResponse, error) {
	if err := cmp.Or(wire.CheckName("node ID", request.Id), wire.CheckID("request", request.Request)); err != nil {
		return nil, err
	}
	// The state machine answers for a node that is gone, since this may be a repeat.
	if !request.Force && s.store.Node(request.Id) != nil {
		removal, err := s.jobs.PlanRemoval(ctx, request.Id)
		if err != nil {
			return nil, err
		}
		if removal.SLS != "" {
			return nil, fmt.Errorf("the fleet default's on_node_remove, %s, must run before %s is forgotten: use `kmaster nodes remove` of the masters' release",
				removal.SLS, request.Id)
		}
	}
	request.Force = false // it means nothing to the state machine
	return &pb.RemoveNodeResponse{}, auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: request}})
}

func (s *operatorService) madeKeys(cas, shared []string) (names []string) {
	for _, name := range cas {
		if s.keyring.HasCA(name) {
			names = append(names, name)
		}
	}
	for _, name := range shared {
		if s.store.TreeKey(pki.KeyID(pki.SharedKind, name)).Signer() != nil {
			names = append(names, name)
		}
	}
	return names
}
