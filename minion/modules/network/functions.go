// Package network has the execution functions that describe the host's names and interfaces.
// Those that only do arithmetic on addresses are in internal/salt/funcs.
package network

import (
	"time"

	"kmaster/internal/salt/funcs"
)

// Functions lists the network execution functions.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: name, Summary: summary, Effect: funcs.ReadsHost, Recorded: true, New: create}
	}
	// The mine has these too, so their definitions are where a master sees them.
	onHost := func(d funcs.Definition, create func() any) funcs.Definition {
		d.New = create
		return d
	}
	return []funcs.Definition{
		onHost(funcs.NetworkHostname, funcs.Defaults(hostnameFunc{})),
		onHost(funcs.NetworkFQDN, funcs.Defaults(fqdnFunc{})),
		onHost(funcs.NetworkInterfaceIP, funcs.Defaults(interfaceIPFunc{})),
		onHost(funcs.NetworkAddresses, funcs.Defaults(addressesFunc{})),
		onHost(funcs.NetworkAddresses6, funcs.Defaults(addressesFunc{funcs.Addresses{IPv6: true}})),
		define("network.interfaces", "Describes every interface.", funcs.Defaults(interfacesFunc{})),
		define("network.interface", "Describes an interface's IPv4 addresses.", funcs.Defaults(interfaceFunc{})),
		define("network.hw_addr", "Returns an interface's hardware address.", funcs.Defaults(hardwareAddressFunc{})),
		define("network.in_subnet", "Tells whether the host has an address in a network.", funcs.Defaults(inSubnetFunc{})),
		define("network.subnets", "Lists the IPv4 networks that the host is in.", funcs.Defaults(subnetsFunc{})),
		define("network.subnets6", "Lists the IPv6 networks that the host is in.", funcs.Defaults(subnetsFunc{ipv6: true})),
		define("network.routes", "Lists the host's routes.", funcs.Defaults(routesFunc{})),
		define("network.default_route", "Lists the host's default routes.", funcs.Defaults(routesFunc{onlyDefault: true})),
		{Name: "network.ping", Summary: "Pings a host four times, and returns what ping prints.", Effect: funcs.ReadsHost, LikeState: true, New: funcs.Defaults(pingFunc{})},
		{Name: "network.dns_check", Summary: "Returns the address of a name at which a TCP port is open, or else its first; the filter dns_check.", Effect: funcs.ReadsHost,
			LikeState: true, New: funcs.Defaults(dnsCheckFunc{}), Order: "addr port safe ipv6", NoEffect: map[string]string{"safe": "It only chooses which exception Salt raises."}},
		{Name: "network.connect", Summary: "Tells whether a TCP port accepts a connection.", Effect: funcs.ReadsHost, LikeState: true,
			New: funcs.Defaults(connectFunc{Timeout: 5 * time.Second}), Order: "host port * timeout family", Unsupported: []string{"proto=tcp"}},
	}
}
