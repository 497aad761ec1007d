package offline

import (
	"strings"

	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/value"
)

// families has the systems of each os_family, the usual one first.
var families = [][]string{
	{"Debian", "Debian", "Ubuntu", "Raspbian", "Mint"},
	{"RedHat", "Rocky", "RedHat", "CentOS", "CentOS Stream", "AlmaLinux", "Fedora", "Amazon", "OEL"},
	{"Suse", "SUSE", "Leap"},
	{"Arch", "Arch"},
	{"Alpine", "Alpine"},
	{"Gentoo", "Gentoo"},
	{"FreeBSD", "FreeBSD"},
	{"Windows", "Windows"},
}

// MadeUp returns the grains of a node that is like another but for its number and address, its ID and the given grains.
// Its host names follow the ID, and its os and os_family agree.
func MadeUp(number int, id string, like, given *value.Dict) (*value.Dict, error) {
	numbered, err := Profile{Role: top.Variant{Offset: number}}.AllGrains()
	if err != nil {
		return nil, err
	}
	grains := like.Copy()
	for _, key := range []string{nodefacts.Grain, "ipv4", "fqdn_ip4", "ip_interfaces", "ip4_interfaces"} {
		grains.Set(key, numbered.Get(key))
	}
	host, domain, qualified := strings.Cut(id, ".")
	if !qualified {
		domain = value.Str(grains.Get("domain"))
	}
	grains.Update(value.NewDict("id", id, "host", host, "nodename", host, "localhost", host, "domain", domain, "fqdn", host+"."+domain))
	grains.Update(given)
	for _, family := range families {
		if strings.EqualFold(value.Str(given.Get("os_family")), family[0]) {
			grains.Set("os_family", family[0])
			if !given.Has("os") {
				grains.Set("os", family[1])
			}
		}
		for _, system := range family[1:] {
			if !strings.EqualFold(value.Str(given.Get("os")), system) {
				continue
			}
			grains.Set("os", system)
			if !given.Has("os_family") {
				grains.Set("os_family", family[0])
			}
		}
	}
	return grains, nil
}
