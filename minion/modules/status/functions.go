// Package status has the execution functions of Salt's status module.
package status

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the status execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "status.time", Summary: "Returns the host's time.", Effect: funcs.ReadsHost, New: funcs.Defaults(timeFunc{Format: "%A, %d. %B %Y %I:%M%p"})},
	}
}
