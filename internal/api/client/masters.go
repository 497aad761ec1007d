package client

import (
	"context"

	pb "kmaster/proto/kmaster/v1"
)

// Master is a member of the cluster, as the master that answers sees it.
type Master struct {
	Address        string `json:"address"`
	ID             string `json:"id"`
	Leader         bool   `json:"leader"`
	Voter          bool   `json:"voter"`
	Reachable      bool   `json:"reachable"`
	Version        int    `json:"version"`         // the newest cluster version that it has; 0 if that is not known
	ClusterVersion int    `json:"cluster_version"` // the one in force
}

// ListMasters lists the masters, oldest first. It needs no quorum.
func (c *Client) ListMasters(ctx context.Context) ([]Master, error) {
	response, err := call(ctx, c, pb.NewMastersServiceClient(c.conn).ListMasters, &pb.ListMastersRequest{})
	masters := []Master{}
	for _, m := range response.GetMasters() {
		masters = append(masters, Master{
			Address: m.Address, ID: m.Id, Leader: m.Leader, Voter: m.Voter, Reachable: m.Reachable,
			Version: int(m.Version), ClusterVersion: max(1, int(response.ClusterVersion)),
		})
	}
	return masters, err
}

// RemoveMaster takes a master, given by its ID or address, out of the cluster, and returns its ID.
func (c *Client) RemoveMaster(ctx context.Context, master string, force bool) (string, error) {
	response, err := call(ctx, c, pb.NewMastersServiceClient(c.conn).RemoveMaster, &pb.RemoveMasterRequest{Master: master, Force: force})
	return response.GetId(), err
}
