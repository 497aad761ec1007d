package api

import (
	"context"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/server/fsm"
)

func (s *operatorService) describe(node *storepb.Node) *pb.Node {
	return s.describeOneOf(node, s.store.WaitingForRevision())
}

func (s *operatorService) describeOneOf(node *storepb.Node, waiting map[string]bool) *pb.Node {
	return &pb.Node{
		Id: node.GetId(), Roles: node.GetRoles(), Provider: node.GetProvider(), Addresses: node.GetAddresses(),
		Enrolled: node.GetEnrolled(), Revision: node.GetDesired().GetRevision(), Online: s.dispatcher.Online(node.GetId()),
		LastApply: node.GetLastApply().GetStatus(), Number: node.GetNumber(), Renewal: node.GetUpkeep().GetRenewal(),
		DetectedProvider: detectedProvider(node), Unvouched: node.GetUnvouched(), Warnings: s.nodeWarnings(node, waiting[node.GetId()]),
	}
}

func (s *operatorService) ListNodes(request *pb.ListNodesRequest, stream pb.OperatorService_ListNodesServer) error {
	nodes, err := s.selector.Visible(stream.Context(), request.Target)
	if err != nil {
		return err
	}
	waiting := s.store.WaitingForRevision()
	for _, node := range nodes {
		response := &pb.ListNodesResponse{Node: s.describeOneOf(node, waiting)}
		if request.Inventory {
			response.Grains = node.Grains
			if _, task := s.store.Task(node.LastApply.GetJob(), node.Id); task != nil {
				last, err := s.dispatcher.Result(stream.Context(), task)
				if err != nil {
					return err
				}
				response.LastResult = last.Result
			}
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
	return nil
}

func (s *operatorService) GetNode(ctx context.Context, request *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	if err := auth.CheckNode(ctx, s.store, request.Id); err != nil {
		return nil, err
	}
	if err := s.dispatcher.Refresh(ctx); err != nil {
		return nil, err
	}
	node := s.store.Node(request.Id)
	if node == nil {
		return nil, fsm.NoNode(request.Id)
	}
	return &pb.GetNodeResponse{Node: s.describe(node), Grains: node.Grains}, nil
}

func (s *operatorService) SetNode(ctx context.Context, request *pb.SetNodeRequest) (*pb.SetNodeResponse, error) {
	err := checkProvider(request.GetProvider())
	if err == nil && request.Request != "" {
		err = wire.CheckID("request", request.Request)
	}
	if err == nil && request.Roles != nil {
		request.Roles.Names, err = cleanRoles(request.Roles.Names)
	}
	if err == nil && request.Addresses != nil {
		request.Addresses.Names, err = cleanAddresses(request.Addresses.Names)
	}
	if err == nil && s.store.Node(request.Id) == nil {
		err = fsm.NoNode(request.Id)
	}
	if err == nil {
		err = auth.Commit(ctx, s.store, &storepb.Command{Change: &storepb.Command_SetNode{SetNode: request}})
	}
	return &pb.SetNodeResponse{Node: s.describe(s.store.Node(request.Id))}, err
}

// nodeWarnings lists what needs attention about a node.
func (s *operatorService) nodeWarnings(node *storepb.Node, waitsForRevision bool) []string {
	warnings := fsm.AutomaticJobWarnings(node)
	if workflow := s.store.RemovalOf(node.GetId()); workflow != "" {
		warnings = append(warnings, node.Id+" is being removed, and gets no apply: see `kmaster jobs show "+workflow+"`")
	}
	if waitsForRevision {
		warnings = append(warnings, node.Id+" gets no catch-up, because every node has left the fleet default, and those of its roles have no one revision: apply a tree to it")
	}
	if err := duplicatesError(node.GetId(), s.dispatcher.Duplicates(node.GetId())); err != nil {
		warnings = append(warnings, err.Error())
	}
	return warnings
}

// detectedProvider returns the provider in a node's cloud_hint grain, unless the hint is weak or is no name.
func detectedProvider(node *storepb.Node) string {
	grains, err := wire.DecodeGrains(node.GetGrains())
	if err != nil {
		return ""
	}
	hint, _ := grains.Get("cloud_hint").(*value.Dict)
	provider, _ := hint.Get("provider").(string)
	if value.Truth(hint.Get("weak")) || checkProvider(provider) != nil {
		return ""
	}
	return provider
}
