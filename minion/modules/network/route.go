package network

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/host"
)

// The kernel's flags of a route.
const (
	routeReject  = 0x200
	routeAnycast = 0x100000
	routeLocal   = 0x80000000
)

type route struct {
	destination netip.Prefix
	gateway     netip.Addr
	device      string
	flags       uint64
}

// routes returns the routes that lead somewhere: the main table of IPv4, and then all of IPv6.
func routes(view host.View) ([]route, error) {
	v4, err := view.ReadFile("/proc/net/route")
	if err != nil {
		return nil, err
	}
	v6, err := view.ReadFile("/proc/net/ipv6_route")
	if err != nil && !host.IsMissing(err) { // IPv6 may be off
		return nil, err
	}
	var all []route
	for line := range strings.Lines(v4) {
		if words := strings.Fields(line); len(words) > 7 && words[0] != "Iface" {
			length := bits.OnesCount64(hexNumber(words[7]))
			all = append(all, route{netip.PrefixFrom(address4(words[1]), length), address4(words[2]), words[0], hexNumber(words[3])})
		}
	}
	for line := range strings.Lines(v6) {
		if words := strings.Fields(line); len(words) > 9 {
			length := int(hexNumber(words[1]))
			all = append(all, route{netip.PrefixFrom(address6(words[0]), length), address6(words[4]), words[9], hexNumber(words[8])})
		}
	}
	// The host's own addresses come last, as ip lists them.
	slices.SortStableFunc(all, func(a, b route) int { return cmp.Compare(a.flags&routeLocal, b.flags&routeLocal) })
	return slices.DeleteFunc(all, func(r route) bool {
		address := r.destination.Addr()
		return r.flags&(routeReject|routeAnycast) != 0 || r.device == "*" || (address.Is6() && address.IsMulticast())
	}), nil
}

func hexNumber(text string) uint64 {
	n, _ := strconv.ParseUint(text, 16, 32) // the kernel wrote it
	return n
}

func address4(text string) netip.Addr {
	return netip.AddrFrom4([4]byte(binary.NativeEndian.AppendUint32(nil, uint32(hexNumber(text)))))
}

func address6(text string) netip.Addr {
	data, _ := hex.DecodeString(text) // the kernel wrote it
	address, _ := netip.AddrFromSlice(data)
	return address
}

func (r route) family() string {
	if r.destination.Addr().Is4() {
		return "inet"
	}
	return "inet6"
}

func (r route) describe() *value.Dict {
	destination, mask, flags := r.destination.String(), "", "UG"
	if r.destination.Addr().Is4() {
		destination, mask = r.destination.Addr().String(), net.IP(net.CIDRMask(r.destination.Bits(), 32)).String()
	}
	if r.gateway.IsUnspecified() {
		flags = "U"
	}
	return value.NewDict("addr_family", r.family(), "destination", destination, "gateway", r.gateway.String(),
		"netmask", mask, "flags", flags, "interface", r.device)
}
