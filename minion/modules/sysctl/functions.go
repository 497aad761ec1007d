package sysctl

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the sysctl execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "sysctl.get", Summary: "Returns the value of a kernel parameter.", Effect: funcs.ReadsHost, New: funcs.Defaults(getFunc{})},
	}
}
