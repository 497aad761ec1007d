package mount

import "kmaster/internal/salt/funcs"

// Functions lists the mount execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "mount.is_mounted", Summary: "Tells whether something is mounted at a path.", Effect: funcs.ReadsHost, New: funcs.Defaults(isMountedFunc{})},
		{Name: "mount.swaps", Summary: "Describes the swap devices and files in use.", Effect: funcs.ReadsHost, Recorded: true, New: funcs.Defaults(swapsFunc{})},
		{Name: "mount.swapoff", Summary: "Stops swapping to a device or a file. It returns None for one that is not in use.", Effect: funcs.ChangesHost,
			LikeState: true, New: funcs.Defaults(swapOffFunc{})},
	}
}
