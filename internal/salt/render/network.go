package render

import (
	"context"
	"fmt"
	"net"
	"net/netip"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/python/ipaddress"
	"kmaster/internal/salt/value"
)

// networkFunctions do arithmetic on addresses. They never use the network.
func networkFunctions() map[string]function {
	return map[string]function{
		"network.calc_net":     calcNet,
		"network.convert_cidr": convertCIDR,
		"network.ip_in_subnet": ipInSubnet,
		"network.is_private":   ofAddress(ipaddress.IsPrivate),
		"network.is_loopback":  ofAddress(netip.Addr.IsLoopback),
	}
}

func parseNetwork(text string) (netip.Prefix, error) {
	if address, ok := ipaddress.Parse(text); ok {
		return address.Network(), nil
	}
	return netip.Prefix{}, fmt.Errorf("%q is not an address or a network", text)
}

func calcNet(_ context.Context, args jinja.Args) (value.Value, error) {
	var address string
	var mask value.Value
	if err := args.Unpack("ip_addr", &address, "netmask?", &mask); err != nil {
		return nil, err
	}
	if mask != nil {
		address += "/" + value.Str(mask)
	}
	network, err := parseNetwork(address)
	return network.String(), err
}

func convertCIDR(_ context.Context, args jinja.Args) (value.Value, error) {
	var cidr string
	if err := args.Unpack("cidr", &cidr); err != nil {
		return nil, err
	}
	network, err := parseNetwork(cidr)
	if err != nil {
		return nil, err
	}
	mask, last := net.CIDRMask(network.Bits(), network.Addr().BitLen()), network.Addr().AsSlice()
	for i := range last {
		last[i] |= ^mask[i]
	}
	return value.NewDict("network", network.Addr().String(), "netmask", net.IP(mask).String(), "broadcast", net.IP(last).String()), nil
}

func ipInSubnet(_ context.Context, args jinja.Args) (value.Value, error) {
	var given value.Value
	var cidr string
	if err := args.Unpack("ip_addr", &given, "cidr", &cidr); err != nil {
		return nil, err
	}
	network, err := parseNetwork(cidr)
	if err != nil {
		return nil, err
	}
	addresses, ok := value.AsSequence(given)
	if !ok {
		addresses = []value.Value{given}
	}
	for _, address := range addresses {
		if addr, err := netip.ParseAddr(value.Str(address)); err != nil || network.Contains(addr) {
			return true, err
		}
	}
	return false, nil
}

func ofAddress(test func(netip.Addr) bool) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		var address string
		if err := args.Unpack("ip_addr", &address); err != nil {
			return nil, err
		}
		addr, err := netip.ParseAddr(address)
		return test(addr), err
	}
}
