// Package hostname checks DNS names and IP addresses, and gives each one spelling.
package hostname

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

const maxDNSName = 253

var dnsName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// Clean returns the one spelling of a DNS name or an IP address, by which names can be compared.
func Clean(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if address, err := netip.ParseAddr(name); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	if name = strings.TrimSuffix(name, "."); len(name) > maxDNSName || !dnsName.MatchString(name) {
		return "", fmt.Errorf("%.80q is not a DNS name or an IP address", text)
	}
	return name, nil
}
