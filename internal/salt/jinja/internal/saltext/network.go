package saltext

import (
	"slices"
	"strings"

	"kmaster/internal/salt/budget"
	"kmaster/internal/salt/jinja/internal/py"
	"kmaster/internal/salt/python/ipaddress"
	"kmaster/internal/salt/value"
)

const anyVersion = 0

var networkFilters = py.Table{
	"is_ip":              isAddress(anyVersion),
	"is_ipv4":            isAddress(4),
	"is_ipv6":            isAddress(6),
	"ipaddr":             keepAddresses(anyVersion),
	"ipv4":               keepAddresses(4),
	"ipv6":               keepAddresses(6),
	"ip_host":            eachNetwork(func(_ py.Call, a address) py.Value { return a.WithLength() }),
	"network_size":       eachNetwork(func(_ py.Call, a address) py.Value { return py.Binary("**", 2, a.BitLen()-a.Bits) }),
	"network_hosts":      eachNetwork(hosts),
	"filter_by_networks": filterByNetworks,
	"ipwrap":             py.OfValue(wrapAddresses),
}

type address = ipaddress.Address

func parseAddress(v py.Value) (address, bool) {
	text, _ := value.AsString(v)
	return ipaddress.Parse(text)
}

func asWritten(a address) py.Value {
	if a.HasLength {
		return a.WithLength()
	}
	return a.String()
}

func hasOption(a address, option string) bool {
	switch option {
	case "":
		return true
	case "global", "public":
		return !ipaddress.IsPrivate(a.Addr)
	case "private":
		return ipaddress.IsPrivate(a.Addr)
	case "link-local", "link_local", "linklocal", "ll":
		return a.IsLinkLocalUnicast()
	case "loopback", "lo":
		return a.IsLoopback()
	case "multicast":
		return a.IsMulticast()
	case "reserved":
		return ipaddress.IsReserved(a.Addr)
	case "site-local", "site_local", "sl":
		return ipaddress.IsSiteLocal(a.Addr)
	case "unspecified":
		return a.IsUnspecified()
	}
	panic(py.Error("unknown option '%s' for an IP address", option))
}

// addresses returns those of v, an address or a list, that have the version and all the options. IPv4 comes first.
func addresses(v py.Value, version int, options string) (found []address, isList bool) {
	py.Defined(v)
	items, isList := value.AsSequence(v)
	if iterator, ok := v.(*py.Iterator); ok {
		items, isList = iterator.Items(), true
	} else if !isList {
		items = []py.Value{v}
	}
	for _, item := range items {
		a, ok := parseAddress(item)
		for option := range strings.SplitSeq(options, ",") {
			ok = ok && hasOption(a, strings.TrimSpace(option))
		}
		if ok && (version == anyVersion || a.Is4() == (version == 4)) {
			found = append(found, a)
		}
	}
	slices.SortStableFunc(found, func(a, b address) int { return a.BitLen() - b.BitLen() })
	return found, isList
}

// shaped gives a list for a list, and otherwise the one result or None.
func shaped(results []py.Value, isList bool) py.Value {
	switch {
	case isList:
		return value.NewList(results...)
	case len(results) > 0:
		return results[0]
	}
	return nil
}

func isAddress(version int) py.Builtin {
	return func(c py.Call, v py.Value) py.Value { return py.IsString(keepAddresses(version)(c, v)) }
}

func keepAddresses(version int) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		var options string
		c.Bind("options?", &options)
		found, isList := addresses(v, version, options)
		return shaped(py.Map(found, asWritten), isList)
	}
}

func eachNetwork(describe func(py.Call, address) py.Value) py.Builtin {
	return func(c py.Call, v py.Value) py.Value {
		options, version := "", anyVersion
		c.Bind("options?", &options, "version?", &version)
		found, isList := addresses(v, version, options)
		return shaped(py.Map(found, func(a address) py.Value { return describe(c, a) }), isList && len(found) > 0)
	}
}

func hosts(c py.Call, a address) py.Value {
	size := 1 << min(a.BitLen()-a.Bits, 32)
	py.CheckItems(size)
	c.Engine.Meter().Spend(size * 2 * budget.ItemSize)
	all := make([]py.Value, size)
	for i, host := 0, a.Network().Addr(); i < size; i, host = i+1, host.Next() {
		all[i] = host.String()
		c.Engine.Step()
	}
	switch {
	case size <= 2:
	case a.Is4():
		all = all[1 : size-1]
	default:
		all = all[1:]
	}
	return value.NewList(all...)
}

func filterByNetworks(c py.Call, v py.Value) py.Value {
	var given py.Value
	c.Bind("networks", &given)
	if given == nil {
		return v
	}
	parse := func(v py.Value) address {
		a, ok := parseAddress(v)
		if !ok {
			py.Raise("%s: '%s' is not an IP address or network", c.Name, py.Str(v))
		}
		return a
	}
	networks := py.Map(py.Items(given), parse)
	filter := func(ips py.Value) py.Value {
		kept := value.NewList()
		for _, ip := range py.Items(ips) {
			for _, network := range networks {
				c.Engine.Step()
				if network.Network().Contains(parse(ip).WithZone("")) {
					kept.Items = append(kept.Items, ip)
				}
			}
		}
		return kept
	}
	byInterface, ok := v.(*value.Dict)
	if !ok {
		return filter(v)
	}
	filtered := value.NewDict()
	for name, ips := range byInterface.All() {
		filtered.Set(name, filter(ips))
	}
	return filtered
}

func wrapAddresses(v py.Value) py.Value {
	wrap := func(item py.Value) py.Value {
		if a, ok := parseAddress(item); ok && a.Is6() && !a.HasLength {
			return "[" + a.String() + "]"
		}
		return item
	}
	if items, ok := value.AsSequence(v); ok {
		return value.NewList(py.Map(items, wrap)...)
	}
	return wrap(v)
}
