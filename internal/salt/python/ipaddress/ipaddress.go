// Package ipaddress reads and classifies IP addresses as Python's ipaddress module does.
package ipaddress

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Address is an IP address, perhaps written with the length of its network.
type Address struct {
	netip.Addr
	Bits      int
	HasLength bool
}

// Parse reads an address, alone or with a prefix length or a dotted mask.
func Parse(text string) (Address, bool) {
	host, length, hasLength := strings.Cut(text, "/")
	addr, err := netip.ParseAddr(host)
	a := Address{addr, addr.BitLen(), hasLength}
	if err != nil || !hasLength {
		return a, err == nil
	}
	if mask, err := netip.ParseAddr(length); err == nil && mask.Is4() && addr.Is4() {
		var size int
		a.Bits, size = net.IPMask(mask.AsSlice()).Size()
		return a, size > 0
	}
	bits, err := strconv.ParseUint(length, 10, 8)
	a.Bits = int(bits)
	return a, err == nil && a.Bits <= addr.BitLen()
}

// WithLength returns the address with its prefix length, even if it was written without.
func (a Address) WithLength() string { return a.String() + "/" + strconv.Itoa(a.Bits) }

// Network returns the address with its host bits cleared.
func (a Address) Network() netip.Prefix { return netip.PrefixFrom(a.Addr, a.Bits).Masked() }

var (
	private = within("0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 " +
		"198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10")
	reserved4 = within("240.0.0.0/4")
	assigned6 = within("2000::/3 fc00::/7 fe80::/9 ff00::/8")
	siteLocal = within("fec0::/10")
)

// IsPrivate reports whether an address is not reachable globally, which takes in more than netip's method does.
func IsPrivate(addr netip.Addr) bool { return private(addr) }

// IsReserved reports whether an address is set aside for the future.
func IsReserved(addr netip.Addr) bool { return reserved4(addr) || addr.Is6() && !assigned6(addr) }

// IsSiteLocal reports whether an address is in IPv6's former range for sites.
func IsSiteLocal(addr netip.Addr) bool { return siteLocal(addr) }

func within(networks string) func(netip.Addr) bool {
	prefixes := sync.OnceValue(func() (parsed []netip.Prefix) {
		for network := range strings.FieldsSeq(networks) {
			parsed = append(parsed, netip.MustParsePrefix(network))
		}
		return parsed
	})
	return func(addr netip.Addr) bool {
		return slices.ContainsFunc(prefixes(), func(prefix netip.Prefix) bool { return prefix.Contains(addr.WithZone("")) })
	}
}
