package funcs

import (
	"context"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/salt/python/ipaddress"
	"kmaster/internal/salt/value"
)

// networkFunctions do arithmetic on addresses. They never use the network.
func networkFunctions() []Definition {
	return []Definition{
		{Name: "network.calc_net", Summary: "Returns the network that an address is in.", Effect: Pure, New: Defaults(calcNet{})},
		{Name: "network.convert_cidr", Summary: "Returns a network's address, mask and broadcast address.", Effect: Pure, New: Defaults(convertCIDR{})},
		{Name: "network.ip_in_subnet", Summary: "Tells whether an address is in a network.", Effect: Pure, New: Defaults(ipInSubnet{})},
		{Name: "network.reverse_ip", Summary: "Returns the name of an address's PTR record.", Effect: Pure, New: Defaults(reverseIP{})},
		{Name: "network.is_private", Summary: "Tells whether an address is private.", Effect: Pure, New: Defaults(addressTest{test: ipaddress.IsPrivate})},
		{Name: "network.is_loopback", Summary: "Tells whether an address is a loopback one.", Effect: Pure,
			New: Defaults(addressTest{test: netip.Addr.IsLoopback})},
	}
}

func parseNetwork(text string) (netip.Prefix, error) {
	if address, ok := ipaddress.Parse(text); ok {
		return address.Network(), nil
	}
	return netip.Prefix{}, fmt.Errorf("%q is not an address or a network", text)
}

type calcNet struct {
	Address string      `arg:"ip_addr,required"`
	Mask    value.Value `arg:"netmask"`
}

func (c *calcNet) Evaluate(context.Context, *Env) (value.Value, error) {
	address := c.Address
	if c.Mask != nil {
		address += "/" + value.Str(c.Mask)
	}
	network, err := parseNetwork(address)
	return network.String(), err
}

type convertCIDR struct {
	CIDR string `arg:"cidr,required"`
}

func (c *convertCIDR) Evaluate(context.Context, *Env) (value.Value, error) {
	network, err := parseNetwork(c.CIDR)
	if err != nil {
		return nil, err
	}
	mask, last := net.CIDRMask(network.Bits(), network.Addr().BitLen()), network.Addr().AsSlice()
	for i := range last {
		last[i] |= ^mask[i]
	}
	return value.NewDict("network", network.Addr().String(), "netmask", net.IP(mask).String(), "broadcast", net.IP(last).String()), nil
}

type ipInSubnet struct {
	Addresses value.Value `arg:"ip_addr,required"`
	CIDR      string      `arg:"cidr,required"`
}

func (i *ipInSubnet) Evaluate(context.Context, *Env) (value.Value, error) {
	network, err := parseNetwork(i.CIDR)
	if err != nil {
		return nil, err
	}
	addresses, ok := value.AsSequence(i.Addresses)
	if !ok {
		addresses = []value.Value{i.Addresses}
	}
	for _, address := range addresses {
		if addr, err := netip.ParseAddr(value.Str(address)); err != nil || network.Contains(addr) {
			return true, err
		}
	}
	return false, nil
}

type addressTest struct {
	Address string `arg:"ip_addr,required"`

	test func(netip.Addr) bool
}

func (a *addressTest) Evaluate(context.Context, *Env) (value.Value, error) {
	addr, err := netip.ParseAddr(a.Address)
	return a.test(addr), err
}

type reverseIP struct {
	Address string `arg:"ip_addr,required"`
}

func (r *reverseIP) Evaluate(context.Context, *Env) (value.Value, error) {
	address, err := netip.ParseAddr(r.Address)
	if err != nil {
		return nil, fmt.Errorf("%q is not an address", r.Address)
	}
	labels, zone := strings.Split(address.String(), "."), ".in-addr.arpa"
	if !address.Is4() {
		labels, zone = strings.Split(hex.EncodeToString(address.AsSlice()), ""), ".ip6.arpa"
	}
	slices.Reverse(labels)
	return strings.Join(labels, ".") + zone, nil
}
