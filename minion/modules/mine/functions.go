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
		{Name: "mine.update", Summary: "Does nothing, as the mine is always current.", Effect: funcs.ChangesHost, LikeState: true,
			New: funcs.Defaults(updateFunc{})},
	}
}
