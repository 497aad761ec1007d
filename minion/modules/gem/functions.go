package gem

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the gem execution functions.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: name, Summary: summary, Effect: funcs.ReadsHost, LikeState: true, New: create}
	}
	return []funcs.Definition{
		define("gem.list", "Returns the versions of each installed gem.", funcs.Defaults(listFunc{})),
		define("gem.list_upgrades", "Returns the newest version of each gem that has a newer one.", funcs.Defaults(listUpgradesFunc{})),
		define("gem.sources_list", "Returns the servers of gems, without credentials.", funcs.Defaults(sourcesFunc{})),
		define("gem.version", "Returns the version of RubyGems.", funcs.Defaults(versionFunc{})),
	}
}
