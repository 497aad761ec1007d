package client

import (
	"context"
	"encoding/json"
	"fmt"

	"kmaster/internal/api/inventory"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/codec"
	pb "kmaster/proto/kmaster/v1"
)

// Inventory returns the nodes that match target, or all if it is empty, with their grains and recorded calls.
func (c *Client) Inventory(ctx context.Context, target string) (nodes []inventory.Node, err error) {
	err = c.retry(ctx, func(func()) error {
		nodes = nil
		request := &pb.ListNodesRequest{Target: target, Inventory: true}
		return receive(ctx, c.api.ListNodes, request, func(response *pb.ListNodesResponse) error {
			node, err := inventoryNode(response)
			if err != nil {
				return fmt.Errorf("node %s: %w", node.ID, err)
			}
			nodes = append(nodes, node)
			return nil
		})
	})
	return nodes, err
}

func inventoryNode(response *pb.ListNodesResponse) (inventory.Node, error) {
	node := inventory.Node{ID: response.Node.GetId(), Roles: response.Node.GetRoles(), Provider: response.Node.GetProvider()}
	// A master that has not been upgraded sends the arguments.
	if calls := inventory.HideArguments(wire.DecodeResult(response.LastResult).Calls); calls != "" {
		node.Calls = json.RawMessage(calls)
	}
	grains, err := wire.DecodeGrains(response.Grains)
	if err != nil {
		return node, err
	}
	nodeOf(response.Node).facts().Assign(grains)
	text, err := codec.JSON(grains, codec.JSONOptions{})
	node.Grains = json.RawMessage(text)
	return node, err
}
