package fsm

import (
	"slices"

	"kmaster/internal/base/hostname"
	"kmaster/internal/salt/nodefacts"
	storepb "kmaster/proto/kmaster/store/v1"
)

// maxHeldNames bounds a node's record. The oldest names make way.
const maxHeldNames = 256

// FactsOf returns what the master has fixed about a node.
func FactsOf(node *storepb.Node) nodefacts.Facts {
	return nodefacts.Facts{
		ID: node.Id, Roles: node.Roles, Provider: node.Provider, Number: int(node.Number), Addresses: node.Addresses, Unvouched: node.Unvouched,
	}
}

// claimsOf lists the names and addresses that a node lays claim to, as a certificate would spell them.
func claimsOf(node *storepb.Node) (names []string) {
	for _, text := range slices.Concat([]string{node.Id}, node.Addresses, node.ExtraNames) {
		if name, err := hostname.Clean(text); err == nil {
			names = append(names, name)
		}
	}
	return names
}

// putNode stores a node whose number or names may be new, and keeps the indexes in step.
func (d *data) putNode(node *storepb.Node) {
	d.dropNode(node.Id)
	d.nodes[node.Id] = node
	for len(d.numbered) <= int(node.Number) {
		d.numbered = append(d.numbered, false)
	}
	d.numbered[node.Number] = true
	for _, name := range claimsOf(node) {
		if d.claims[name] == nil {
			d.claims[name] = map[string]bool{}
		}
		d.claims[name][node.Id] = true
	}
}

func (d *data) dropNode(id string) {
	node := d.nodes[id]
	if node == nil {
		return
	}
	delete(d.nodes, id)
	d.numbered[node.Number] = false
	for _, name := range claimsOf(node) {
		delete(d.claims[name], id)
		if len(d.claims[name]) == 0 {
			delete(d.claims, name)
		}
	}
}

func (d *data) freeNumber() uint32 {
	if number := slices.Index(d.numbered, false); number >= 0 {
		return uint32(number)
	}
	return uint32(len(d.numbered))
}

func (c *change) holdNames(hold *storepb.HoldNames) error {
	return c.updateNode(hold.Node, func(node *storepb.Node) {
		names := slices.DeleteFunc(node.ExtraNames, func(name string) bool { return slices.Contains(hold.Names, name) })
		names = append(names, hold.Names...)
		node.ExtraNames = names[max(0, len(names)-maxHeldNames):]
	})
}

// ClaimedBy reports whether any node that lays claim to a name passes a test, which must not call the State.
func (s *State) ClaimedBy(name string, test func(*storepb.Node) bool) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for id := range s.claims[name] {
		if test(s.nodes[id]) {
			return true
		}
	}
	return false
}

// Key returns a named CA or a shared key, or nil if it is not made yet.
func (s *State) Key(name string) *storepb.SealedKey {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.keys[name]
}
