package mine

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"kmaster/internal/salt/jinja"
	"kmaster/internal/salt/nodefacts"
	"kmaster/internal/salt/python/fnmatch"
	"kmaster/internal/salt/python/ipaddress"
	"kmaster/internal/salt/value"
)

// function gives a node's result from its grains, which are not trusted to have any shape.
type function func(grains *value.Dict) value.Value

var binders = map[string]func(jinja.Args) (function, error){
	"test.ping":            plain(func(*value.Dict) value.Value { return true }),
	"grains.items":         plain(func(grains *value.Dict) value.Value { return grains }),
	"network.get_hostname": plain(func(grains *value.Dict) value.Value { return grains.Get("nodename") }),
	"network.get_fqdn":     plain(func(grains *value.Dict) value.Value { return grains.Get("fqdn") }),
	nodefacts.MineFunction: plain(nodefacts.Describe),
	"grains.get":           grainsGet,
	"grains.item":          grainsItem,
	"network.ip_addrs":     addressesIn("ip4_interfaces"),
	"network.ipaddrs":      addressesIn("ip4_interfaces"),
	"network.ip_addrs6":    addressesIn("ip6_interfaces"),
	"network.ipaddrs6":     addressesIn("ip6_interfaces"),
	"network.interface_ip": interfaceIP,
}

func bind(query Query) (function, error) {
	binder, ok := binders[query.Function]
	if !ok {
		return nil, unknownFunction(query.Function)
	}
	bound, err := binder(query.Args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", query.Function, err)
	}
	return bound, nil
}

func unknownFunction(name string) error {
	return fmt.Errorf("the mine does not have %.80q; it is answered from grains, and has only %s, and their aliases under mine_functions",
		name, strings.Join(slices.Sorted(maps.Keys(binders)), ", "))
}

func plain(f function) func(jinja.Args) (function, error) {
	return func(args jinja.Args) (function, error) { return f, args.Unpack() }
}

func grain(grains *value.Dict, key, delimiter string, fallback value.Value) value.Value {
	if found, ok := value.Traverse(grains, key, cmp.Or(delimiter, ":")); ok {
		return found
	}
	return fallback
}

func grainsGet(args jinja.Args) (function, error) {
	var key, delimiter string
	fallback := value.Value("")
	err := args.Unpack("key", &key, "default?", &fallback, "delimiter?", &delimiter)
	return func(grains *value.Dict) value.Value { return grain(grains, key, delimiter, fallback) }, err
}

func grainsItem(args jinja.Args) (function, error) {
	var keys []value.Value
	var delimiter string
	fallback := value.Value("")
	err := args.Unpack("*", &keys, "default?", &fallback, "delimiter?", &delimiter)
	return func(grains *value.Dict) value.Value {
		items := value.NewDict()
		for _, key := range keys {
			items.Set(value.Str(key), grain(grains, value.Str(key), delimiter, fallback))
		}
		return items
	}, err
}

func interfaceIP(args jinja.Args) (function, error) {
	var name string
	err := args.Unpack("iface", &name)
	return func(grains *value.Dict) value.Value { return grain(grains, "ip4_interfaces/"+name+"/0", "/", "") }, err
}

func addressesIn(key string) func(jinja.Args) (function, error) {
	return func(args jinja.Args) (function, error) {
		filter, err := ParseAddressFilter(args)
		return func(grains *value.Dict) value.Value {
			interfaces, _ := grains.Get(key).(*value.Dict)
			return filter.Select(interfaces)
		}, err
	}
}

// AddressFilter is the arguments of network.ip_addrs.
type AddressFilter struct {
	interfaces []string // globs
	loopback   bool
	network    netip.Prefix
	kind       string
}

// ParseAddressFilter reads the arguments of network.ip_addrs.
func ParseAddressFilter(args jinja.Args) (f AddressFilter, err error) {
	var names value.Value
	var cidr string
	if err := args.Unpack("interface?", &names, "include_loopback?", &f.loopback, "cidr?", &cidr, "type?", &f.kind); err != nil {
		return f, err
	}
	f.interfaces = []string{"*"}
	if names != nil {
		f.interfaces = strings.Split(join(names, ","), ",")
	}
	if f.kind != "" && f.kind != "public" && f.kind != "private" {
		return f, fmt.Errorf("the type %.40q is neither public nor private", f.kind)
	}
	if cidr != "" {
		if f.network, err = netip.ParsePrefix(cidr); err != nil {
			return f, fmt.Errorf("%.60q is not a network such as 10.0.0.0/8", cidr)
		}
	}
	return f, nil
}

// Select returns the sorted addresses that pass, given a list of addresses for each interface.
func (f AddressFilter) Select(interfaces *value.Dict) *value.List {
	var found []netip.Addr
	for name, list := range interfaces.All() {
		if !slices.ContainsFunc(f.interfaces, func(pattern string) bool { return fnmatch.Match(strings.TrimSpace(pattern), value.Str(name)) }) {
			continue
		}
		texts, _ := value.AsSequence(list)
		for _, text := range texts {
			if address, err := netip.ParseAddr(value.Str(text)); err == nil && f.passes(address) {
				found = append(found, address.WithZone(""))
			}
		}
	}
	slices.SortFunc(found, netip.Addr.Compare)
	selected := value.NewList()
	for _, address := range slices.Compact(found) {
		selected.Items = append(selected.Items, address.String())
	}
	return selected
}

func (f AddressFilter) passes(address netip.Addr) bool {
	switch {
	case address.IsLoopback() && !f.loopback:
		return false
	case f.network.IsValid():
		return f.network.Contains(address)
	}
	return f.kind == "" || (f.kind == "private") == ipaddress.IsPrivate(address)
}
