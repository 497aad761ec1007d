package pki

import (
	"fmt"
	"net/netip"
	"regexp"
	"strings"
)

const (
	maxDNSName    = 253
	maxExtraNames = 100
)

var dnsName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// CleanName returns the one spelling of a DNS name or an IP address, by which names can be compared.
func CleanName(text string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(text))
	if address, err := netip.ParseAddr(name); err == nil && address.Zone() == "" {
		return address.Unmap().String(), nil
	}
	if name = strings.TrimSuffix(name, "."); len(name) > maxDNSName || !dnsName.MatchString(name) {
		return "", fmt.Errorf("%.80q is not a DNS name or an IP address", text)
	}
	return name, nil
}

// ExtraNames cleans the names that a state adds to a certificate, if its policy allows any.
func ExtraNames(policy string, allowed bool, names []string) ([]string, error) {
	switch {
	case len(names) > 0 && !allowed:
		return nil, fmt.Errorf("the policy %s allows no extra names: list them in the policy, or give it extra_names: true", policy)
	case len(names) > maxExtraNames:
		return nil, fmt.Errorf("past the limit of %d extra names in a certificate", maxExtraNames)
	}
	clean := make([]string, len(names))
	for i, name := range names {
		var err error
		if clean[i], err = CleanName(name); err != nil {
			return nil, err
		}
	}
	return Set(clean), nil
}
