package grains

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
)

// link is a network interface.
type link struct {
	name, hardware string
	addresses      []netip.Addr
}

// perContainer begins the names of interfaces that come and go with containers. A node may have hundreds,
// and they would make its grains differ from run to run.
var perContainer = []string{"veth", "cali", "azv"}

func interfaces() []link {
	all, _ := net.Interfaces() // a sandbox may forbid netlink; the address grains are then empty
	var links []link
	for _, device := range all {
		if device.Flags&net.FlagLoopback == 0 && slices.ContainsFunc(perContainer, func(prefix string) bool {
			return strings.HasPrefix(device.Name, prefix)
		}) {
			continue
		}
		found := link{name: device.Name, hardware: cmp.Or(device.HardwareAddr.String(), "00:00:00:00:00:00")}
		addresses, _ := device.Addrs()
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil {
				found.addresses = append(found.addresses, prefix.Addr())
			}
		}
		links = append(links, found)
	}
	return links
}

func addAddresses(grains *value.Dict, links []link) {
	var all []netip.Addr
	both, only4, only6, hardware := value.NewDict(), value.NewDict(), value.NewDict(), value.NewDict()
	for _, device := range links {
		all = append(all, device.addresses...)
		v4, v6 := byFamily(device.addresses)
		both.Set(device.name, value.Strings(slices.Concat(v4, v6)))
		only4.Set(device.name, value.Strings(v4))
		only6.Set(device.name, value.Strings(v6))
		hardware.Set(device.name, device.hardware)
	}
	slices.SortFunc(all, netip.Addr.Compare)
	v4, v6 := byFamily(slices.Compact(all))
	grains.Update(value.NewDict(
		"ipv4", value.Strings(v4), "ipv6", value.Strings(v6),
		"ip_interfaces", both, "ip4_interfaces", only4, "ip6_interfaces", only6, "hwaddr_interfaces", hardware,
	))
}

func byFamily(addresses []netip.Addr) (v4, v6 []string) {
	for _, address := range addresses {
		if address.Is4() {
			v4 = append(v4, address.String())
		} else {
			v6 = append(v6, address.String())
		}
	}
	return v4, v6
}

// addNames takes from /etc/hosts what Salt asks the resolver for.
// For a name that is not there, the addresses are those of the first interface that has a routable one.
func (m machine) addNames(grains *value.Dict, links []link) {
	nodename := m.read("proc/sys/kernel/hostname")
	fqdn := nodename
	var addresses []netip.Addr
	for line := range strings.Lines(m.read("etc/hosts")) {
		line, _, _ = strings.Cut(line, "#")
		fields := strings.Fields(line)
		if len(fields) < 2 || !slices.ContainsFunc(fields[1:], func(name string) bool { return strings.EqualFold(name, nodename) }) {
			continue
		}
		if address, err := netip.ParseAddr(fields[0]); err == nil {
			addresses = append(addresses, address)
		}
		for _, name := range fields[1:] {
			if !strings.Contains(fqdn, ".") && strings.HasPrefix(strings.ToLower(name), strings.ToLower(nodename)+".") {
				fqdn = name
			}
		}
	}
	for _, device := range links {
		if len(addresses) == 0 {
			addresses = slices.DeleteFunc(slices.Clone(device.addresses), func(a netip.Addr) bool { return !a.IsGlobalUnicast() })
		}
	}
	host, domain, qualified := strings.Cut(fqdn, ".")
	fqdns := value.NewList()
	if qualified {
		fqdns = value.NewList(fqdn)
	}
	v4, v6 := byFamily(addresses)
	grains.Update(value.NewDict(
		"host", host, "nodename", nodename, "localhost", nodename, "domain", domain, "fqdn", fqdn, "fqdns", fqdns,
		"fqdn_ip4", value.Strings(v4), "fqdn_ip6", value.Strings(v6),
	))
}

func (m machine) addResolver(grains *value.Dict) {
	words := map[string][]string{}
	for line := range strings.Lines(m.read("etc/resolv.conf")) {
		line, _, _ = strings.Cut(line, "#")
		if fields := strings.Fields(line); len(fields) > 1 {
			words[fields[0]] = append(words[fields[0]], fields[1:]...)
		}
	}
	var servers []netip.Addr
	for _, server := range words["nameserver"] {
		if address, err := netip.ParseAddr(server); err == nil {
			servers = append(servers, address)
		}
	}
	v4, v6 := byFamily(servers)
	grains.Set("dns", value.NewDict(
		"nameservers", value.Strings(words["nameserver"]), "ip4_nameservers", value.Strings(v4), "ip6_nameservers", value.Strings(v6),
		"sortlist", value.Strings(words["sortlist"]), "domain", cmp.Or(words["domain"]...),
		"search", value.Strings(words["search"]), "options", value.Strings(words["options"]),
	))
}
