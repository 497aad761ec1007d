// Package npm has the states for the packages of Node.js.
package npm

import (
	"kmaster/minion/state"
)

// Definitions lists the npm functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{Name: "npm.installed", Summary: "Installs packages with npm.", New: func() state.Function { return &installed{} }},
		{Name: "npm.removed", Summary: "Removes a package with npm.", New: func() state.Function { return &removed{} }},
		{
			Name: "npm.bootstrap", Summary: "Installs the dependencies of a project with npm.", Traits: state.Traits{Makes: state.Folder, NeverPruned: true},
			New: func() state.Function { return &bootstrap{} }, NoEffect: map[string]string{"silent": "npm's output is reported only if it fails."},
		},
	}
}
