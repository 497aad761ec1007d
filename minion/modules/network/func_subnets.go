package network

import (
	"cmp"
	"context"
	"net/netip"
	"slices"

	"kmaster/internal/salt/arguments"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// subnetsFunc is network.subnets and network.subnets6.
type subnetsFunc struct {
	Interfaces value.Value `arg:"interfaces"`

	ipv6 bool
}

func (f *subnetsFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	wanted, err := arguments.Scalars(f.Interfaces)
	if err != nil {
		return nil, err
	}
	all, err := links()
	var networks []netip.Prefix
	for _, l := range all {
		for _, prefix := range slices.Concat(l.v4, l.v6) {
			if prefix.Addr().Is6() == f.ipv6 && !prefix.Addr().IsLoopback() && (f.Interfaces == nil || slices.Contains(wanted, l.Name)) {
				networks = append(networks, prefix.Masked())
			}
		}
	}
	slices.SortFunc(networks, func(a, b netip.Prefix) int { return cmp.Or(a.Addr().Compare(b.Addr()), a.Bits()-b.Bits()) })
	texts := value.NewList()
	for _, network := range slices.Compact(networks) {
		texts.Items = append(texts.Items, network.String())
	}
	return texts, err
}
