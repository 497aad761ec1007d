package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type dnsCheckFunc struct {
	Host string `arg:"addr,required"`
	Port string `arg:"port,required"`
	IPv6 *bool  `arg:"ipv6"`
}

// Read returns the first address of a name that accepts a connection, or else its first.
func (f *dnsCheckFunc) Read(ctx context.Context, _ *hostfunc.Env) (value.Value, error) {
	network := "ip"
	if f.IPv6 != nil && !*f.IPv6 {
		network = "ip4"
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, network, f.Host)
	if err != nil || len(addresses) == 0 {
		return nil, fmt.Errorf("%s has no address", f.Host)
	}
	if f.IPv6 != nil && *f.IPv6 {
		if only, _ := net.DefaultResolver.LookupNetIP(ctx, "ip6", f.Host); len(only) > 0 { // or else those of IPv4 serve
			addresses = only
		}
	}
	chosen := f.firstOpen(ctx, addresses).Unmap()
	if chosen.Is4() {
		return chosen.String(), context.Cause(ctx)
	}
	return "[" + chosen.String() + "]", context.Cause(ctx)
}

func (f *dnsCheckFunc) firstOpen(ctx context.Context, addresses []netip.Addr) netip.Addr {
	dialer := net.Dialer{Timeout: 2 * time.Second}
	for _, address := range addresses {
		if connection, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(address.Unmap().String(), f.Port)); err == nil {
			connection.Close()
			return address
		}
	}
	return addresses[0]
}
