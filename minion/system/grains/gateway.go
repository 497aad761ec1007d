package grains

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"math"
	"net/netip"
	"strconv"
	"strings"

	"kmaster/internal/salt/value"
)

// routeTable says in which columns one of the kernel's lists of routes has what.
type routeTable struct {
	file                         string
	mask, gateway, metric, flags int
	metricBase                   int
}

func (m machine) addGateways(grains *value.Dict) {
	v4 := m.gateway(routeTable{file: "proc/net/route", mask: 7, gateway: 2, metric: 6, flags: 3, metricBase: 10})
	v6 := m.gateway(routeTable{file: "proc/net/ipv6_route", mask: 1, gateway: 4, metric: 5, flags: 8, metricBase: 16})
	grains.Update(value.NewDict("ip_gw", v4 != false || v6 != false, "ip4_gw", v4, "ip6_gw", v6))
}

// gateway returns the address of the preferred default route, true if that has none, or false if there is no such route.
func (m machine) gateway(table routeTable) value.Value {
	const up, rejects = 0x1, 0x200
	// A router may have a million routes, which the kernel is slow to print. It lists the default ones early.
	const maxRoutes = 10_000
	file, err := m.root.Open(table.file)
	if err != nil {
		return false
	}
	defer file.Close()
	var best value.Value = false
	lowest := uint64(math.MaxUint64)
	for lines, count := bufio.NewScanner(file), 0; count < maxRoutes && lines.Scan(); count++ {
		fields := strings.Fields(lines.Text())
		if len(fields) < 10 || strings.Trim(fields[table.mask], "0") != "" {
			continue
		}
		flags, _ := strconv.ParseUint(fields[table.flags], 16, 32) // the kernel prints only numbers here
		metric, _ := strconv.ParseUint(fields[table.metric], table.metricBase, 32)
		if flags&(up|rejects) != up || metric >= lowest {
			continue
		}
		raw, _ := hex.DecodeString(fields[table.gateway])
		if len(raw) == 4 { // printed as a number in the processor's byte order
			binary.NativeEndian.PutUint32(raw, binary.BigEndian.Uint32(raw))
		}
		best, lowest = true, metric
		if address, ok := netip.AddrFromSlice(raw); ok && !address.IsUnspecified() {
			best = address.String()
		}
	}
	return best
}
