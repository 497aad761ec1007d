// Package supervisord has the states for the programs that Supervisor runs.
package supervisord

import (
	"kmaster/minion/state"
)

// Definitions lists the supervisord functions.
func Definitions() []state.Definition {
	traits := state.Traits{IgnoresUnknown: true}
	return []state.Definition{
		{
			Name: "supervisord.running", Summary: "Keeps a program of Supervisor running, and restarts it when a watched state changes.",
			Traits: traits, New: func() state.Function { return &running{} },
		},
		{Name: "supervisord.dead", Summary: "Keeps a program of Supervisor stopped.", Traits: traits, New: func() state.Function { return &dead{} }},
	}
}
