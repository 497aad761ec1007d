package workflow

import (
	"strings"

	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
)

// removedNodeKey is where on_node_remove finds its node in the pillar.
const removedNodeKey = "node"

// RemovedNode is the node for which on_node_remove runs.
type RemovedNode struct {
	ID, Enrolment, Provider string
	Roles                   []string
	Online                  bool
	LastOf                  []string // those of its roles that no other converged node has
}

// ExampleRemovedNode returns a node with every role, for a command that has no fleet, if name is the tree's on_node_remove.
func ExampleRemovedNode(settings top.Settings, name string) *RemovedNode {
	if name != settings.OnNodeRemove.SLS {
		return nil
	}
	node := &RemovedNode{ID: "example", Enrolment: "0123456789abcdef", Online: true}
	for _, role := range settings.Matrix.Roles {
		node.Roles = append(node.Roles, role.Name)
	}
	return node
}

func (n *RemovedNode) value() *value.Dict {
	return value.NewDict("id", n.ID, "roles", value.Strings(n.Roles), "provider", n.Provider, "online", n.Online,
		"enrolment", n.Enrolment, "last_of", value.Strings(n.LastOf))
}

// SetsRemovedNode reports whether a --set value describes the node in place of an example.
func SetsRemovedNode(assignment string) bool {
	return strings.HasPrefix(assignment, removedNodeKey+":") || strings.HasPrefix(assignment, removedNodeKey+"=")
}
