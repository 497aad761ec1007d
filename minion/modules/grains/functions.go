package grains

import "kmaster/internal/salt/funcs"

// Functions lists the execution functions that write grains. Those that read them are pure.
func Functions() []funcs.Definition {
	define := func(name, summary string, create func() any) funcs.Definition {
		return funcs.Definition{Name: "grains." + name, Summary: summary, Effect: funcs.ChangesHost, LikeState: true, New: create}
	}
	withRefresh := func(d funcs.Definition, order string) funcs.Definition {
		d.Order, d.NoEffect = order+" destructive refresh_pillar", map[string]string{"refresh_pillar": "A node gets its pillar afresh for each job."}
		return d
	}
	return []funcs.Definition{
		withRefresh(define("setval", "Sets a top-level grain.", funcs.Defaults(setvalFunc{})), "key val"),
		withRefresh(define("setvals", "Sets several top-level grains.", funcs.Defaults(setvalsFunc{})), "grains"),
		define("set", "Sets the grain at a path.", funcs.Defaults(setFunc{Value: "", Delimiter: ":"})),
		define("append", "Adds a value to a grain that is a list.", funcs.Defaults(appendFunc{Delimiter: ":"})),
		define("remove", "Removes a value from a grain that is a list.", funcs.Defaults(removeFunc{Delimiter: ":"})),
		define("delval", "Sets a grain to None, or removes it.", funcs.Defaults(delvalFunc{})),
		define("delkey", "Removes a grain.", funcs.Defaults(delkeyFunc{})),
	}
}
