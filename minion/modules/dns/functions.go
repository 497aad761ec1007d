// Package dns has the execution functions of Salt's dig and dnsutil modules.
package dns

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the dig and dnsutil execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "dig.A", Aliases: []string{"dnsutil.A"}, Summary: "Lists the IPv4 addresses of a name.", Effect: funcs.ReadsHost,
			New: funcs.Defaults(addressesFunc{family: "ip4"})},
		{Name: "dig.AAAA", Aliases: []string{"dnsutil.AAAA"}, Summary: "Lists the IPv6 addresses of a name.", Effect: funcs.ReadsHost,
			New: funcs.Defaults(addressesFunc{family: "ip6"})},
		// It writes only to the minion's own data, and a zone file's template must be able to call it.
		{Name: "dnsutil.serial", Summary: "Returns the serial number of a zone, and may raise it.", Effect: funcs.ReadsHost,
			New: funcs.Defaults(serialFunc{})},
	}
}
