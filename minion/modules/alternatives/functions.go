package alternatives

import "kmaster/internal/salt/funcs"

// Functions lists the alternatives execution functions.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: "alternatives." + name, Summary: summary, Effect: funcs.ReadsHost, Recorded: true, New: create}
	}
	return []funcs.Definition{
		define("show_current", "Returns the path that a group has selected, or False.", funcs.Defaults(showCurrentFunc{})),
		define("check_installed", "Tells whether a group has selected a path.", funcs.Defaults(checkInstalledFunc{})),
		define("check_exists", "Tells whether a path is among a group's alternatives.", funcs.Defaults(checkExistsFunc{})),
	}
}
