package apache

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the apache execution functions.
func Functions() []funcs.Definition {
	check := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: name, Summary: summary, Effect: funcs.ReadsHost, ReadsOnlyFiles: true, New: create}
	}
	return []funcs.Definition{
		check("apache.check_mod_enabled", "Tells whether an Apache module is enabled.", funcs.Defaults(checkModuleFunc{})),
		check("apache.check_site_enabled", "Tells whether an Apache site is enabled.", funcs.Defaults(checkSiteFunc{})),
		check("apache.check_conf_enabled", "Tells whether an Apache configuration file is enabled.", funcs.Defaults(checkConfFunc{})),
		{Name: "apache.version", Summary: "Returns Apache's version.", Effect: funcs.ReadsHost, Recorded: true, New: funcs.Defaults(versionFunc{})},
		{Name: "apache.modules", Summary: "Returns Apache's static and shared modules.", Effect: funcs.ReadsHost, Recorded: true, New: funcs.Defaults(modulesFunc{})},
	}
}
