package fsm

import (
	"cmp"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func (c *change) updateNode(id string, update func(*storepb.Node)) error {
	if c.nodes[id] == nil {
		return NoNode(id)
	}
	node := proto.CloneOf(c.nodes[id])
	update(node)
	c.putNode(node)
	return nil
}

// NoNode is the refusal for a node that is not enrolled.
func NoNode(id string) error { return Refuse("there is no node %.253q", id) }

func (c *change) setNode(request *pb.SetNodeRequest) error {
	if c.handled[request.Request] != nil {
		return nil
	}
	return c.updateNode(request.Id, func(node *storepb.Node) {
		if request.Request != "" {
			c.markHandled(request.Request)
		}
		if request.Roles != nil {
			node.Roles = request.Roles.Names
		}
		if request.Provider != nil {
			node.Provider = *request.Provider
		}
		if request.Addresses != nil {
			node.Addresses, node.ProvenAddresses = request.Addresses.Names, request.Addresses.Names
		}
		if !proto.Equal(node, c.nodes[node.Id]) {
			c.fleetVersion++
		}
		if request.Vouch && node.Unvouched {
			c.vouchFor(node)
		}
	})
}

func (c *change) vouchFor(node *storepb.Node) {
	node.Unvouched = false
	c.offerCatchUp(node)
	if queue := c.queues[node.Id]; len(queue) > 0 {
		node.VouchedDuring = queue[0].record.Id
	}
}

// offerCatchUp gives a node that has not reached the fleet default another try, as its ID may have been why.
// One that has a newer revision keeps it.
func (d *data) offerCatchUp(node *storepb.Node) {
	wanted := d.fleetDefault.GetSequence()
	if node.FollowsDefault && node.Desired.GetSequence() < wanted && node.Begun.GetSequence() <= wanted {
		node.Tried = node.Desired.GetSequence()
	}
}

func (c *change) removeNode(request *pb.RemoveNodeRequest) error {
	if c.handled[request.Request] != nil {
		return nil
	}
	if c.nodes[request.Id] == nil {
		return NoNode(request.Id)
	}
	c.markHandled(request.Request)
	// Its later steps could otherwise meet a new machine under the same ID.
	if w := c.removalOf(request.Id); w != nil {
		c.cancelWorkflow(w, c.user+" has removed the node with --force")
	}
	c.forgetNode(request.Id)
	return nil
}

// Node returns a node, or nil.
func (s *State) Node(id string) *storepb.Node {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.nodes[id]
}

// NodeCount returns the size of the fleet.
func (s *State) NodeCount() int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(s.nodes)
}

// Nodes lists the nodes, sorted by ID.
func (s *State) Nodes() []*storepb.Node {
	s.mu.RLock()
	nodes := slices.Collect(maps.Values(s.nodes))
	s.mu.RUnlock()
	slices.SortFunc(nodes, func(a, b *storepb.Node) int { return cmp.Compare(a.Id, b.Id) })
	return nodes
}

// editNode replaces a node's record, and returns the new one for the caller to change. Use updateNode to change its names.
func (c *change) editNode(id string) *storepb.Node {
	c.nodes[id] = proto.CloneOf(c.nodes[id])
	return c.nodes[id]
}
