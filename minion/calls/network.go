package calls

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/mine"
	"kmaster/internal/salt/value"
)

// link is a network interface.
type link struct {
	net.Interface
	v4, v6 []netip.Prefix
}

func links() ([]link, error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	all := make([]link, len(devices))
	for i, device := range devices {
		all[i].Interface = device
		addresses, err := device.Addrs()
		if err != nil {
			return nil, err
		}
		for _, address := range addresses {
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() {
				all[i].v4 = append(all[i].v4, prefix)
			} else if err == nil {
				all[i].v6 = append(all[i].v6, prefix)
			}
		}
	}
	return all, nil
}

func (n *Node) networkFunctions() map[string]function {
	v4, v6 := addresses(func(l link) []netip.Prefix { return l.v4 }), addresses(func(l link) []netip.Prefix { return l.v6 })
	return map[string]function{
		"network.ip_addrs": v4, "network.ipaddrs": v4, "network.ip_addrs6": v6, "network.ipaddrs6": v6,
		"network.get_hostname": onNothing(func(context.Context) (value.Value, error) { return os.Hostname() }),
		"network.get_fqdn":     onNothing(func(context.Context) (value.Value, error) { return n.Grains.Get("fqdn"), nil }),
		"network.interfaces": onNothing(func(context.Context) (value.Value, error) {
			all, err := links()
			described := value.NewDict()
			for _, l := range all {
				described.Set(l.Name, l.describe())
			}
			return described, err
		}),
		"network.interface": ofLink(func(l link) value.Value { return l.inet() }),
		"network.hw_addr":   ofLink(func(l link) value.Value { return l.describe().Get("hwaddr") }),
		"network.interface_ip": ofLink(func(l link) value.Value {
			if len(l.v4) == 0 {
				return ""
			}
			return l.v4[0].Addr().String()
		}),
		"network.in_subnet": onName("cidr", func(ctx context.Context, cidr string) (value.Value, error) {
			family := v4
			if prefix, _ := netip.ParsePrefix(cidr); prefix.Addr().Is6() { // the call reports a bad one
				family = v6
			}
			found, err := family(ctx, jinja.Args{Keywords: value.NewDict("cidr", cidr)})
			return value.Truth(found), err
		}),
	}
}

func addresses(family func(link) []netip.Prefix) function {
	return func(_ context.Context, args jinja.Args) (value.Value, error) {
		filter, err := mine.ParseAddressFilter(args)
		if err != nil {
			return nil, err
		}
		all, err := links()
		byName := value.NewDict()
		for _, l := range all {
			var texts []string
			for _, prefix := range family(l) {
				texts = append(texts, prefix.Addr().String())
			}
			byName.Set(l.Name, value.Strings(texts))
		}
		return filter.Select(byName), err
	}
}

func ofLink(answer func(link) value.Value) function {
	return onName("iface", func(_ context.Context, name string) (value.Value, error) {
		all, err := links()
		for _, l := range all {
			if l.Name == name {
				return answer(l), nil
			}
		}
		return nil, cmp.Or(err, fmt.Errorf("there is no interface %s", name))
	})
}

func (l link) describe() *value.Dict {
	described := value.NewDict("up", l.Flags&net.FlagUp != 0, "hwaddr", cmp.Or(l.HardwareAddr.String(), "00:00:00:00:00:00"))
	if len(l.v4) > 0 {
		described.Set("inet", l.inet())
	}
	inet6 := value.NewList()
	for _, prefix := range l.v6 {
		scope := "global"
		if prefix.Addr().IsLoopback() {
			scope = "host"
		} else if prefix.Addr().IsLinkLocalUnicast() {
			scope = "link"
		}
		inet6.Items = append(inet6.Items, value.NewDict("address", prefix.Addr().String(), "prefixlen", value.Str(prefix.Bits()), "scope", scope))
		described.Set("inet6", inet6)
	}
	return described
}

func (l link) inet() *value.List {
	list := value.NewList()
	for _, prefix := range l.v4 {
		mask, last := net.CIDRMask(prefix.Bits(), 32), prefix.Addr().As4()
		for i := range last {
			last[i] |= ^mask[i]
		}
		var broadcast value.Value
		if l.Flags&net.FlagBroadcast != 0 {
			broadcast = netip.AddrFrom4(last).String()
		}
		list.Items = append(list.Items, value.NewDict(
			"address", prefix.Addr().String(), "netmask", net.IP(mask).String(), "broadcast", broadcast, "label", l.Name))
	}
	return list
}
