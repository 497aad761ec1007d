package network

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type connectFunc struct {
	Host    string        `arg:"host,required"`
	Port    string        `arg:"port,required"`
	Timeout time.Duration `arg:"timeout"`
	Family  string        `arg:"family"`
}

// Read answers in Salt's words, and like Salt tries only the first address of a name.
func (f *connectFunc) Read(ctx context.Context, _ *hostfunc.Env) (value.Value, error) {
	network, known := map[string]string{"": "ip", "ipv4": "ip4", "ipv6": "ip6"}[f.Family]
	if !known {
		return nil, arguments.Invalid("family", "%q is neither ipv4 nor ipv6", f.Family)
	}
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", f.Port)
	if err != nil || port == 0 {
		return nil, arguments.Invalid("port", "%q is not a port", f.Port)
	}
	answer := func(connected bool, what string) (value.Value, error) {
		return value.NewDict("result", connected, "comment", what+" on tcp port "+f.Port), context.Cause(ctx)
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, network, f.Host)
	if err != nil || len(addresses) == 0 {
		return answer(false, "Unable to resolve host "+f.Host)
	}
	address := addresses[0].Unmap()
	peer := fmt.Sprintf("%s (%s)", f.Host, address)
	connection, err := (&net.Dialer{Timeout: f.Timeout}).DialContext(ctx, "tcp", netip.AddrPortFrom(address, uint16(port)).String())
	if err != nil {
		return answer(false, "Unable to connect to "+peer)
	}
	defer connection.Close()
	return answer(true, "Successfully connected to "+peer)
}
