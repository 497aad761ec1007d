package supervisord

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the supervisord execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "supervisord.status", Summary: "Returns the state of each of Supervisor's processes.", Effect: funcs.ReadsHost, LikeState: true,
			New: funcs.Defaults(statusFunc{})},
		{Name: "supervisord.status_bool", Summary: "Tells whether Supervisor has a process, and has it in some state.", Effect: funcs.ReadsHost, LikeState: true,
			New: funcs.Defaults(statusBoolFunc{})},
	}
}
