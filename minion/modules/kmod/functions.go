package kmod

import "kmaster/internal/salt/funcs"

// Functions lists the kmod execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "kmod.is_loaded", Summary: "Tells whether a kernel module is loaded.", Effect: funcs.ReadsHost, Recorded: true, New: funcs.Defaults(isLoadedFunc{})},
		{Name: "kmod.load", Summary: "Loads a kernel module, and lists it if that changes anything.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(loadFunc{})},
		{Name: "kmod.remove", Summary: "Unloads a kernel module, and lists it if that changes anything.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(removeFunc{Comment: true})},
	}
}
