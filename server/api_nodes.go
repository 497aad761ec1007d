package server

import (
	"context"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

func (a *operatorAPI) describe(node *storepb.Node) *pb.Node {
	return a.describeOneOf(node, a.store.WaitingForRevision())
}

func (a *operatorAPI) describeOneOf(node *storepb.Node, waiting map[string]bool) *pb.Node {
	return &pb.Node{
		Id: node.GetId(), Roles: node.GetRoles(), Provider: node.GetProvider(), Addresses: node.GetAddresses(),
		Enrolled: node.GetEnrolled(), Revision: node.GetDesired().GetRevision(), Online: a.dispatcher.Online(node.GetId()),
		LastApply: node.GetLastApply().GetStatus(), Number: node.GetNumber(), Renewal: node.GetUpkeep().GetRenewal(),
		DetectedProvider: detectedProvider(node), Unvouched: node.GetUnvouched(), Warnings: a.nodeWarnings(node, waiting[node.GetId()]),
	}
}

func (a *operatorAPI) ListNodes(request *pb.ListNodesRequest, stream pb.OperatorService_ListNodesServer) error {
	nodes, err := a.visibleNodes(stream.Context(), request.Target)
	if err != nil {
		return err
	}
	waiting := a.store.WaitingForRevision()
	for _, node := range nodes {
		response := &pb.ListNodesResponse{Node: a.describeOneOf(node, waiting)}
		if request.Inventory {
			response.Grains = node.Grains
			if _, task := a.store.Task(node.LastApply.GetJob(), node.Id); task != nil {
				last, err := a.dispatcher.Result(stream.Context(), task)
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

func (a *operatorAPI) GetNode(ctx context.Context, request *pb.GetNodeRequest) (*pb.GetNodeResponse, error) {
	if err := a.dispatcher.Refresh(ctx); err != nil {
		return nil, err
	}
	node := a.store.Node(request.Id)
	if node == nil {
		return nil, fsm.NoNode(request.Id)
	}
	return &pb.GetNodeResponse{Node: a.describe(node), Grains: node.Grains}, nil
}

func (a *operatorAPI) SetNode(ctx context.Context, request *pb.SetNodeRequest) (*pb.SetNodeResponse, error) {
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
	if err == nil && a.store.Node(request.Id) == nil {
		err = fsm.NoNode(request.Id)
	}
	if err == nil {
		err = a.commit(ctx, &storepb.Command{Change: &storepb.Command_SetNode{SetNode: request}})
	}
	return &pb.SetNodeResponse{Node: a.describe(a.store.Node(request.Id))}, err
}

func (a *operatorAPI) RemoveNode(ctx context.Context, request *pb.RemoveNodeRequest) (*pb.RemoveNodeResponse, error) {
	if err := wire.CheckName("node ID", request.Id); err != nil {
		return nil, err
	}
	if err := wire.CheckID("request", request.Request); err != nil {
		return nil, err
	}
	return &pb.RemoveNodeResponse{}, a.commit(ctx, &storepb.Command{Change: &storepb.Command_RemoveNode{RemoveNode: request}})
}
