package grains

import (
	"net/netip"

	"kmaster/internal/api/wire"
	"kmaster/internal/salt/value"
)

// OwnAddresses lists the addresses at which other machines may reach this one.
func OwnAddresses(found *value.Dict) []string {
	var addresses []string
	for _, family := range []string{"ipv4", "ipv6"} {
		items, _ := value.AsSequence(found.Get(family))
		for _, item := range items {
			if address, err := netip.ParseAddr(value.Str(item)); err == nil && address.IsGlobalUnicast() {
				addresses = append(addresses, address.String())
			}
		}
	}
	return addresses[:min(len(addresses), wire.MaxAddresses)]
}
