package minion

import (
	"context"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"kmaster/internal/api/wire"
	"kmaster/minion/state"
	pb "kmaster/proto/kmaster/v1"
)

// jobHasNodes is state.Env.JobHasNodes.
func (c *masterClient) jobHasNodes(ctx context.Context, ids []string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, masterTimeout)
	defer cancel()
	var response *pb.JobHasNodesResponse
	err := c.call(ctx, func() (err error) {
		response, err = c.api.JobHasNodes(ctx, &pb.JobHasNodesRequest{Job: c.job, Nodes: ids})
		return err
	})
	if status.Code(err) == codes.Unimplemented || !response.GetAll() && response.GetIsStep() {
		return false, state.ErrNodesUnknown
	}
	return response.GetAll(), wire.Plain(err)
}
