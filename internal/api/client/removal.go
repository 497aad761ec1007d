package client

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/pki"
	pb "kmaster/proto/kmaster/v1"
)

// Removal is what it takes to remove a node.
type Removal struct {
	Revision, SLS string // of on_node_remove; empty if the node need only be forgotten
	OpenWorkflow  string // one that is removing it already
	KeysToRotate  []string
}

// PlanRemoval changes nothing.
func (c *Client) PlanRemoval(ctx context.Context, id string) (Removal, error) {
	var response *pb.PlanRemovalResponse
	known := true
	err := c.retry(ctx, func(func()) (err error) {
		response, err = c.api.PlanRemoval(ctx, &pb.PlanRemovalRequest{Id: id})
		known = status.Code(err) != codes.Unimplemented
		return err
	})
	if !known { // such a master only ever forgets
		_, _, err = c.Node(ctx, id)
	}
	return Removal{
		Revision: response.GetRevision(), SLS: response.GetSls(), OpenWorkflow: response.GetOpenWorkflow(), KeysToRotate: response.GetKeysToRotate(),
	}, err
}

// ForceRemoveNode is RemoveNode even for a node for which on_node_remove is due.
func (c *Client) ForceRemoveNode(ctx context.Context, id string) error {
	_, err := call(ctx, c, c.api.RemoveNode, &pb.RemoveNodeRequest{Id: id, Request: pki.NewID(), Force: true})
	return err
}
