// Package environ has the state and the execution functions for the environment variables of a run.
package environ

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the environ execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "environ.get", Summary: "Returns the value of a variable.", Effect: funcs.ReadsHost, New: funcs.Defaults(getFunc{Default: ""})},
		{Name: "environ.has_value", Summary: "Tells whether a variable is set, or has a value.", Effect: funcs.ReadsHost, New: funcs.Defaults(hasValueFunc{})},
		{Name: "environ.item", Summary: "Returns a mapping of some variables.", Effect: funcs.ReadsHost, New: funcs.Defaults(itemFunc{Default: ""})},
		{Name: "environ.items", Summary: "Returns all the variables.", Effect: funcs.ReadsHost, Private: true, New: funcs.Defaults(itemsFunc{})},
		{Name: "environ.setval", Summary: "Sets a variable for the rest of the run.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(setvalFunc{}), NoEffect: onlyOnWindows, Order: "key val false_unsets permanent"},
		{Name: "environ.setenv", Summary: "Sets several variables for the rest of the run.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(setenvFunc{}), NoEffect: onlyOnWindows, Order: "environ false_unsets clear_all update_minion permanent"},
	}
}
