package api

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/api/wire"
)

const maxRoles = 64

// cleanRoles checks roles, and returns each once.
func cleanRoles(roles []string) ([]string, error) {
	if len(roles) > maxRoles {
		return nil, fmt.Errorf("past the limit of %d roles on a node", maxRoles)
	}
	var clean []string
	for _, role := range roles {
		role = strings.TrimSpace(role)
		if err := wire.CheckName("role", role); err != nil {
			return nil, err
		}
		if !slices.Contains(clean, role) {
			clean = append(clean, role)
		}
	}
	return clean, nil
}

func checkProvider(provider string) error {
	if provider == "" {
		return nil
	}
	return wire.CheckName("provider", provider)
}

// cleanAddresses checks IP addresses, and returns them in their usual spelling.
func cleanAddresses(addresses []string) ([]string, error) {
	if len(addresses) > wire.MaxAddresses {
		return nil, fmt.Errorf("past the limit of %d addresses on a node", wire.MaxAddresses)
	}
	var clean []string
	for _, text := range addresses {
		address, err := netip.ParseAddr(strings.TrimSpace(text))
		if err != nil || address.Zone() != "" {
			return nil, fmt.Errorf("%.80q is not an IP address", text)
		}
		address = address.Unmap()
		if !slices.Contains(clean, address.String()) {
			clean = append(clean, address.String())
		}
	}
	return clean, nil
}
