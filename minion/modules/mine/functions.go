// Package mine has the execution functions by which a node uses the mine. internal/salt/mine works out the answers.
package mine

import (
	"kmaster/internal/salt/funcs"
	"kmaster/internal/salt/mine"
)

// Functions lists the mine execution functions.
func Functions() []funcs.Definition {
	get := mine.GetDefinition
	get.New, get.NeedsTree = funcs.Defaults(getFunc{mine.DefaultGet}), true
	return []funcs.Definition{
		get,
		{Name: "mine.update", Summary: "Runs the functions under mine_functions, and publishes their results.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(updateFunc{})},
		{Name: "mine.send", Summary: "Publishes the result of a function that only reads. It takes mine_function, allow_tgt and allow_tgt_type, and passes on the rest.",
			Effect: funcs.ChangesHost, LikeState: true, New: funcs.Defaults(sendFunc{}), Order: "name * func"},
		{Name: "mine.delete", Summary: "Removes what the node has published under a name.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(deleteFunc{})},
		{Name: "mine.flush", Summary: "Removes all that the node has published.", Effect: funcs.ChangesHost, New: funcs.Defaults(flushFunc{})},
	}
}
