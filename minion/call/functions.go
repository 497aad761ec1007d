package call

import (
	"sync"

	"kmaster/internal/salt/funcs"
	"kmaster/minion/modules"
)

// Functions returns all that can be called: the functions of the modules, and those that only a call has.
func Functions() funcs.Registry { return functions() }

var functions func() funcs.Registry

func init() { // sys.doc describes the registry that it is in
	functions = sync.OnceValue(func() funcs.Registry { return modules.Functions().With(ownFunctions()...) })
}

func ownFunctions() []funcs.Definition {
	stateOptions := []string{"pillar_enc", "pillarenv", "saltenv=base", "concurrent=False"}
	waits := map[string]string{"queue": "A run always waits for the one before it."}
	return []funcs.Definition{
		{
			Name: "state.single", Summary: "Applies one state function to a name, with the other keywords as its arguments.",
			New: funcs.Defaults(single{}), Order: "fun name test queue * pillar", Unsupported: stateOptions, NoEffect: waits, LikeState: true,
		},
		{
			Name: "state.sls_id", Summary: "Applies the states with one ID in some SLS files, and their requisites.",
			New: funcs.Defaults(slsID{}), Order: "id_ mods test queue * pillar", Unsupported: stateOptions, NoEffect: waits, LikeState: true,
		},
		{
			Name: "sys.doc", Summary: "Describes the functions that match some names, modules or globs, or all of them.",
			New: funcs.Defaults(sysDoc{}), Effect: funcs.Pure, IgnoresTree: true, IgnoresGrains: true, Recorded: true,
		},
		{
			Name: "sys.list_functions", Summary: "Lists the functions that match some names, modules or globs, or all of them.",
			New: funcs.Defaults(listFunctions{}), Effect: funcs.Pure, IgnoresTree: true, IgnoresGrains: true, Recorded: true,
		},
	}
}
