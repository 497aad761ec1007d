// Package environ has the execution functions that read the minion's environment variables.
package environ

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the environ execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "environ.get", Summary: "Returns the value of a variable.", Effect: funcs.ReadsHost, New: funcs.Defaults(getFunc{Default: ""})},
		{Name: "environ.has_value", Summary: "Tells whether a variable is set, or has a value.", Effect: funcs.ReadsHost, New: funcs.Defaults(hasValueFunc{})},
	}
}
