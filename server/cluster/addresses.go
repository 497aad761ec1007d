package cluster

import (
	"slices"
)

// Addresses lists where the masters are, starting with the given address of this one.
func (s *Store) Addresses(own string) []string {
	addresses := []string{own}
	for _, m := range s.Masters() {
		if m.ID != s.ID && !slices.Contains(addresses, m.Address) {
			addresses = append(addresses, m.Address)
		}
	}
	return addresses
}
