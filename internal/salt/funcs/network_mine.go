package funcs

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/python/ipaddress"
	"kmaster/internal/salt/value"
)

// These network functions read the host, and are also in the mine, where a master answers them from a node's grains.
// minion/modules/network registers each with a New whose arguments embed those here.
var (
	NetworkHostname = Definition{Name: "network.get_hostname", Summary: "Returns the host's name.",
		Effect: ReadsHost, Recorded: true, InMine: true, New: Defaults(NameGrain{"nodename"})}
	NetworkFQDN = Definition{Name: "network.get_fqdn", Summary: "Returns the host's name with its domain.",
		Effect: ReadsHost, Recorded: true, InMine: true, New: Defaults(NameGrain{"fqdn"})}
	NetworkInterfaceIP = Definition{Name: "network.interface_ip", Summary: "Returns an interface's first IPv4 address.",
		Effect: ReadsHost, Recorded: true, InMine: true, New: Defaults(InterfaceIP{})}
	NetworkAddresses = Definition{Name: "network.ip_addrs", Aliases: []string{"network.ipaddrs"}, Summary: "Lists the host's IPv4 addresses.",
		Effect: ReadsHost, Recorded: true, InMine: true, New: Defaults(Addresses{})}
	NetworkAddresses6 = Definition{Name: "network.ip_addrs6", Aliases: []string{"network.ipaddrs6"}, Summary: "Lists the host's IPv6 addresses.",
		Effect: ReadsHost, Recorded: true, InMine: true, New: Defaults(Addresses{IPv6: true})}
)

// MineFunctions returns the functions that a master works out for the mine.
func MineFunctions() Registry {
	return PureFunctions().With(NetworkHostname, NetworkFQDN, NetworkInterfaceIP, NetworkAddresses, NetworkAddresses6).
		Where(func(d *Definition) bool { return d.InMine })
}

// NameGrain is a function without arguments that returns one of the host's names.
type NameGrain struct{ grain string }

// FromGrains implements FromGrains.
func (n *NameGrain) FromGrains(grains *value.Dict) value.Value { return grains.Get(n.grain) }

// InterfaceIP is the arguments of network.interface_ip.
type InterfaceIP struct {
	Interface value.Value `arg:"iface,required"`
}

// FromGrains implements FromGrains.
func (i *InterfaceIP) FromGrains(grains *value.Dict) value.Value {
	return lookupOr(grains, "ip4_interfaces/"+value.Str(i.Interface)+"/0", "/", "")
}

// Addresses is the arguments of network.ip_addrs.
type Addresses struct {
	Interfaces value.Value `arg:"interface"`
	Loopback   bool        `arg:"include_loopback"`
	CIDR       string      `arg:"cidr"`
	Type       string      `arg:"type"`
	IPv6       bool

	globs   []string
	network netip.Prefix
}

// Validate implements Validator. It must come before Select.
func (a *Addresses) Validate() (err error) {
	a.globs = []string{"*"}
	if a.Interfaces != nil {
		a.globs = strings.Split(JoinTexts(a.Interfaces, ","), ",")
	}
	if a.Type != "" && a.Type != "public" && a.Type != "private" {
		return fmt.Errorf("the type %.40q is neither public nor private", a.Type)
	}
	if a.CIDR == "" {
		return nil
	}
	if a.network, err = netip.ParsePrefix(a.CIDR); err != nil {
		return fmt.Errorf("%.60q is not a network such as 10.0.0.0/8", a.CIDR)
	}
	return nil
}

// FromGrains implements FromGrains.
func (a *Addresses) FromGrains(grains *value.Dict) value.Value {
	grain := "ip4_interfaces"
	if a.IPv6 {
		grain = "ip6_interfaces"
	}
	interfaces, _ := grains.Get(grain).(*value.Dict)
	return a.Select(interfaces)
}

// Select returns the sorted addresses that pass, given a list of addresses for each interface.
func (a *Addresses) Select(interfaces *value.Dict) *value.List {
	var found []netip.Addr
	for name, list := range interfaces.All() {
		if !slices.ContainsFunc(a.globs, func(pattern string) bool { return fnmatch.Match(strings.TrimSpace(pattern), value.Str(name)) }) {
			continue
		}
		texts, _ := value.AsSequence(list)
		for _, text := range texts {
			if address, err := netip.ParseAddr(value.Str(text)); err == nil && a.passes(address) {
				found = append(found, address.WithZone(""))
			}
		}
	}
	slices.SortFunc(found, netip.Addr.Compare)
	selected := value.NewList()
	for _, address := range slices.Compact(found) {
		selected.Items = append(selected.Items, address.String())
	}
	return selected
}

func (a *Addresses) passes(address netip.Addr) bool {
	switch {
	case address.IsLoopback() && !a.Loopback:
		return false
	case a.network.IsValid():
		return a.network.Contains(address)
	}
	return a.Type == "" || (a.Type == "private") == ipaddress.IsPrivate(address)
}
