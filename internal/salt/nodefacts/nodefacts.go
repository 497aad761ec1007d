// Package nodefacts holds what the master fixes about a node, and shows it to templates and targets.
package nodefacts

import (
	"kmaster/internal/salt/target"
	"kmaster/internal/salt/value"
)

const (
	// Grain is the grain that holds a node's number and addresses.
	Grain = "kmaster"
	// MineFunction is what mine.get calls a node's facts.
	MineFunction = "kmaster.node"
	// RemovedFunction is what mine.get calls the nodes that were removed.
	RemovedFunction = "kmaster.removed"
)

// Facts are the facts of a node that it cannot change.
type Facts struct {
	ID        string
	Roles     []string
	Provider  string
	Number    int      // from 0, and unique among enrolled nodes
	Addresses []string // first the one from which it reached the master
	Unvouched bool     // it chose its ID, and neither its token nor an admin has vouched for that
}

// Assign replaces the grains that only a master may set, whatever the node reported.
func (f Facts) Assign(grains *value.Dict) {
	grains.Set("id", f.ID)
	grains.Set("roles", value.Strings(f.Roles))
	if f.Provider == "" {
		grains.Delete("cloud")
	} else {
		grains.Set("cloud", f.Provider)
	}
	grains.Set(Grain, GrainOf(f.Number, f.Addresses))
}

// GrainOf returns the value of Grain.
func GrainOf(number int, addresses []string) *value.Dict {
	return value.NewDict("number", number, "addresses", value.Strings(addresses))
}

// Matches reports whether a target selects the node by these facts alone.
func (f Facts) Matches(expr *target.Expr) (bool, error) {
	grains := value.NewDict()
	f.Assign(grains)
	return expr.Match(target.Node{ID: f.ID, Grains: grains})
}

// Describe returns the value of MineFunction, given grains that have been assigned.
func Describe(grains *value.Dict) value.Value {
	node := value.NewDict("id", grains.Get("id"), "roles", value.NewList(), "provider", "")
	if grains.Has("roles") {
		node.Set("roles", grains.Get("roles"))
	}
	if grains.Has("cloud") {
		node.Set("provider", grains.Get("cloud"))
	}
	fixed, _ := grains.Get(Grain).(*value.Dict)
	node.Update(fixed)
	return value.DeepCopy(node)
}
