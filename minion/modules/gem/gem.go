// Package gem has the states for Ruby's gems.
package gem

import (
	"kmaster/minion/state"
)

// Definitions lists the gem functions.
func Definitions() []state.Definition {
	return []state.Definition{
		{
			Name: "gem.installed", Summary: "Installs a gem.", New: func() state.Function { return &installed{} },
			Traits: state.Traits{Roles: map[string]state.Role{"source": 0}}, // a server of gems, and no file
		},
		{Name: "gem.removed", Summary: "Removes all versions of a gem.", New: func() state.Function { return &removed{} }},
		{Name: "gem.sources_add", Summary: "Adds a server of gems.", New: func() state.Function { return &source{wanted: true} }},
		{Name: "gem.sources_remove", Summary: "Removes a server of gems.", New: func() state.Function { return &source{} }},
	}
}
