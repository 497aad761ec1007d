package client

import (
	"context"
	"time"

	"kmaster/internal/api/pki"
	"kmaster/internal/api/report"
	"kmaster/internal/api/wire"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/value"
	pb "kmaster/proto/kmaster/v1"
)

// Node is an enrolled node.
type Node struct {
	ID        string    `json:"id"`
	Roles     []string  `json:"roles"`
	Provider  string    `json:"provider"`
	Online    bool      `json:"online"`
	Revision  string    `json:"revision"` // of its desired state; empty if it has never converged
	Addresses []string  `json:"addresses"`
	Enrolled  time.Time `json:"enrolled"`

	// How the last apply of the whole top file that reached it ended; empty if none has.
	LastApply report.NodeStatus `json:"last_apply"`

	Number  int       `json:"number"`
	Renewal time.Time `json:"renewal,omitzero"` // when the first of its certificates falls due

	// What the node says its firmware names; empty if that is no clear sign of a provider.
	DetectedProvider string `json:"detected_provider"`

	// Whether its token or an admin has vouched for its ID. If not, it gets no secret that goes by ID.
	Vouched bool `json:"vouched"`

	// What needs attention, each with the way forward.
	Warnings []string `json:"warnings"`
}

func nodeOf(n *pb.Node) Node {
	node := Node{
		ID: n.GetId(), Roles: list(n.GetRoles()), Provider: n.GetProvider(), Online: n.GetOnline(),
		Revision: n.GetRevision(), Addresses: list(n.GetAddresses()), Enrolled: n.GetEnrolled().AsTime(),
		LastApply: report.NodeStatus(n.GetLastApply()), Number: int(n.GetNumber()), DetectedProvider: n.GetDetectedProvider(),
		Vouched: !n.GetUnvouched(), Warnings: list(n.GetWarnings()),
	}
	if n.GetRenewal() != nil {
		node.Renewal = n.Renewal.AsTime()
	}
	return node
}

func (n Node) facts() nodefacts.Facts {
	return nodefacts.Facts{ID: n.ID, Roles: n.Roles, Provider: n.Provider, Number: n.Number, Addresses: n.Addresses}
}

// Nodes lists the nodes that match target, or all if it is empty, sorted by ID.
func (c *Client) Nodes(ctx context.Context, target string) (nodes []Node, err error) {
	err = c.retry(ctx, func(func()) error {
		nodes = []Node{}
		return receive(ctx, c.api.ListNodes, &pb.ListNodesRequest{Target: target}, func(response *pb.ListNodesResponse) error {
			nodes = append(nodes, nodeOf(response.Node))
			return nil
		})
	})
	return nodes, err
}

// Node returns one node, and its grains as templates see them.
func (c *Client) Node(ctx context.Context, id string) (Node, *value.Dict, error) {
	response, err := call(ctx, c, c.api.GetNode, &pb.GetNodeRequest{Id: id})
	if err != nil {
		return Node{}, nil, err
	}
	grains, err := wire.DecodeGrains(response.Grains)
	if err != nil {
		return Node{}, nil, err
	}
	node := nodeOf(response.Node)
	node.facts().Assign(grains)
	return node, grains, nil
}

// NodeChange says what to replace of a node. Nil fields stay as they are.
type NodeChange struct {
	Roles     *[]string
	Provider  *string
	Addresses *[]string
}

// SetNode changes what enrolment fixed.
func (c *Client) SetNode(ctx context.Context, id string, change NodeChange) (Node, error) {
	request := &pb.SetNodeRequest{Id: id, Provider: change.Provider, Request: pki.NewID()}
	if change.Roles != nil {
		request.Roles = &pb.Names{Names: *change.Roles}
	}
	if change.Addresses != nil {
		request.Addresses = &pb.Names{Names: *change.Addresses}
	}
	response, err := call(ctx, c, c.api.SetNode, request)
	return nodeOf(response.GetNode()), err
}

// ApproveNode vouches for a node's ID.
func (c *Client) ApproveNode(ctx context.Context, id string) (Node, error) {
	response, err := call(ctx, c, c.api.SetNode, &pb.SetNodeRequest{Id: id, Vouch: true, Request: pki.NewID()})
	return nodeOf(response.GetNode()), err
}

// RemoveNode forgets a node, refuses its certificate from now on, and ends its part in open jobs.
func (c *Client) RemoveNode(ctx context.Context, id string) error {
	_, err := call(ctx, c, c.api.RemoveNode, &pb.RemoveNodeRequest{Id: id, Request: pki.NewID()})
	return err
}
