package event

import "kmaster/internal/salt/funcs"

// Functions lists the execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "event.send", Summary: "Sends an event to the master. Any other keyword becomes a key of its data.", Effect: funcs.ChangesHost,
			New: funcs.Defaults(sendFunc{}), LikeState: true, Unsupported: []string{"preload"},
			Order: "tag data preload with_env with_grains with_pillar with_env_opts"},
		{Name: "event.fire_master", Summary: "Sends an event to the master; the data comes first.", Effect: funcs.ChangesHost,
			New: funcs.Defaults(fireMasterFunc{}), LikeState: true, Unsupported: []string{"preload"}, Order: "data tag preload"},
	}
}
