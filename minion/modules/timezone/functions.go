package timezone

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the timezone execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "timezone.get_zone", Summary: "Returns the system's time zone.", Effect: funcs.ReadsHost, Recorded: true, New: funcs.Defaults(getZoneFunc{})},
		{Name: "timezone.set_zone", Summary: "Sets the system's time zone.", Effect: funcs.ChangesHost, LikeState: true, New: funcs.Defaults(setZoneFunc{})},
	}
}
