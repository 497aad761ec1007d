package network

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"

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

func linkNamed(name value.Value) (link, error) {
	all, err := links()
	for _, l := range all {
		if l.Name == value.Str(name) {
			return l, nil
		}
	}
	return link{}, cmp.Or(err, fmt.Errorf("there is no interface %s", value.Str(name)))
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
