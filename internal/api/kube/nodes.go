package kube

import (
	"net/url"
	"slices"
)

// Node has the fields that a drain and an upgrade look at.
type Node struct {
	Metadata struct {
		Metadata
		ManagedFields []struct {
			Manager  string
			FieldsV1 struct {
				Spec struct {
					Unschedulable *struct{} `json:"f:unschedulable"`
				} `json:"f:spec"`
			}
		}
	}
	Spec   struct{ Unschedulable bool }
	Status struct {
		Conditions []Condition
		NodeInfo   struct{ KubeletVersion string }
	}
}

// NodePath is a Node's place in the API.
func NodePath(name string) string { return "/api/v1/nodes/" + url.PathEscape(name) }

// Unreachable reports whether the node's kubelet has stopped reporting. Its pods then never finish terminating.
func (n *Node) Unreachable() bool {
	return slices.Contains(n.Status.Conditions, Condition{"Ready", "Unknown"})
}

// CordonedBy returns the field manager that has last set spec.unschedulable, or "" if that is not known.
func (n *Node) CordonedBy() string {
	for _, entry := range n.Metadata.ManagedFields {
		if entry.FieldsV1.Spec.Unschedulable != nil {
			return entry.Manager
		}
	}
	return ""
}
