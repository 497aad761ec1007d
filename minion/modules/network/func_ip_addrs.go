package network

import (
	"context"

	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/value"
	"kmaster/minion/hostfunc"
)

// addressesFunc is network.ip_addrs and network.ip_addrs6.
type addressesFunc struct{ funcs.Addresses }

func (f *addressesFunc) Read(context.Context, *hostfunc.Env) (value.Value, error) {
	all, err := links()
	byName := value.NewDict()
	for _, l := range all {
		prefixes := l.v4
		if f.IPv6 {
			prefixes = l.v6
		}
		texts := make([]string, len(prefixes))
		for i, prefix := range prefixes {
			texts[i] = prefix.Addr().String()
		}
		byName.Set(l.Name, value.Strings(texts))
	}
	return f.Select(byName), err
}
