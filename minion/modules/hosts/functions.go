package hosts

import "kmaster/internal/salt/funcs"

// Functions lists the hosts execution functions.
func Functions() []funcs.Definition {
	reading := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: "hosts." + name, Summary: summary, Effect: funcs.ReadsHost, ReadsOnlyFiles: true, NeedsTree: true, New: create}
	}
	changing := func(name, summary string, create func() any, unsupported ...string) funcs.Definition {
		return funcs.Definition{Name: "hosts." + name, Summary: summary, Effect: funcs.ChangesHost, LikeState: true, New: create, Unsupported: unsupported}
	}
	return []funcs.Definition{
		reading("get_ip", "Returns a name's first address in /etc/hosts, or an empty text.", funcs.Defaults(getIPFunc{})),
		reading("get_alias", "Lists an address's names in /etc/hosts.", funcs.Defaults(getAliasFunc{})),
		reading("has_pair", "Tells whether /etc/hosts gives an address a name, or each of a list.", funcs.Defaults(hasPairFunc{})),
		changing("add_host", "Gives an address a further name in /etc/hosts.", funcs.Defaults(addHostFunc{})),
		changing("rm_host", "Takes a name from an address in /etc/hosts.", funcs.Defaults(removeHostFunc{})),
		changing("set_host", "Gives an address exactly these names in /etc/hosts.", funcs.Defaults(setHostFunc{}), "comment"),
	}
}
