package dns

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// addressesFunc is dig.A and dig.AAAA.
type addressesFunc struct {
	Name   string `arg:"host,required"`
	Server string `arg:"nameserver"`

	family string
}

// Read sorts the addresses, so that a server that rotates them does not change a file on every run. A server that
// does not answer is an error: an empty list would take the addresses out of the file.
func (f *addressesFunc) Read(ctx context.Context, _ *hostfunc.Env) (value.Value, error) {
	// As with dig, the search list does not apply.
	found, err := resolverFor(f.Server).LookupNetIP(ctx, f.family, strings.TrimSuffix(f.Name, ".")+".")
	_, otherFamily := errors.AsType[*net.AddrError](err)
	if failure, ok := errors.AsType[*net.DNSError](err); otherFamily || (ok && failure.IsNotFound) {
		err = nil
	}
	slices.SortFunc(found, netip.Addr.Compare)
	texts := make([]string, len(found))
	for i, address := range found {
		texts[i] = address.Unmap().String()
	}
	return value.Strings(texts), err
}

func resolverFor(server string) *net.Resolver {
	if server == "" {
		return net.DefaultResolver
	}
	if _, _, err := net.SplitHostPort(server); err != nil {
		server = net.JoinHostPort(server, "53")
	}
	return &net.Resolver{PreferGo: true, Dial: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, server)
	}}
}
