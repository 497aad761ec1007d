package network

import (
	"context"
	"net/netip"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

type inSubnetFunc struct {
	CIDR value.Value `arg:"cidr,required"`
}

func (f *inSubnetFunc) Read(ctx context.Context, env *hostfunc.Env) (value.Value, error) {
	cidr := value.Str(f.CIDR)
	prefix, _ := netip.ParsePrefix(cidr) // Validate reports a bad one
	within := addressesFunc{funcs.Addresses{CIDR: cidr, IPv6: prefix.Addr().Is6()}}
	if err := within.Validate(); err != nil {
		return nil, err
	}
	found, err := within.Read(ctx, env)
	return value.Truth(found), err
}
