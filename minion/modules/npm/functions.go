package npm

import (
	"kmaster/internal/salt/funcs"
)

// Functions lists the npm execution functions.
func Functions() []funcs.Definition {
	return []funcs.Definition{
		{Name: "npm.list", Summary: "Describes the installed packages of Node.js.", Effect: funcs.ReadsHost, LikeState: true, New: funcs.Defaults(listFunc{})},
	}
}
