// Package pip has the states for Python's packages and virtual environments.
package pip

import (
	"kmaster/minion/state"
)

const noTerminal = "The output is reported when the program ends."

// Definitions lists the pip and virtualenv functions.
func Definitions() []state.Definition {
	noEffect := map[string]string{"use_vt": noTerminal}
	// pip has dropped these options.
	dropped := []string{"use_wheel=False", "no_use_wheel=False", "process_dependency_links=False"}
	// Here source and target are folders of pip's.
	traits := state.Traits{IgnoresUnknown: true, Roles: map[string]state.Role{
		"requirements": state.InputURL, "source": 0, "target": 0,
	}}
	environment := func(name, summary string) state.Definition {
		return state.Definition{
			Name: name, Summary: summary, New: func() state.Function { return &virtualEnv{} },
			Traits:      state.Traits{IgnoresUnknown: true, Makes: state.Folder, NeverPruned: true, Roles: map[string]state.Role{"requirements": state.InputURL}},
			Unsupported: append([]string{"pip_download", "upgrade=False"}, dropped...),
			NoEffect: map[string]string{
				"use_vt": noTerminal, "distribute": "It became a part of setuptools.", "pip": "A new environment always has pip.",
			},
		}
	}
	return []state.Definition{
		{
			Name: "pip.installed", Summary: "Installs Python packages with pip.", Traits: traits, New: func() state.Function { return &installed{} },
			Unsupported: append([]string{
				"mirrors", "build", "download", "no_install=False", "no_download=False", "allow_all_external=False", "allow_external", "allow_unverified",
			}, dropped...),
			NoEffect: map[string]string{"use_vt": noTerminal, "repo": "Salt does not use it either."},
		},
		{Name: "pip.removed", Summary: "Removes a Python package with pip.", Traits: traits, New: func() state.Function { return &removed{} }, NoEffect: noEffect},
		{
			Name: "pip.uptodate", Summary: "Upgrades all packages of a Python.", Traits: state.Traits{Kind: state.Follows},
			New: func() state.Function { return &upToDate{} }, NoEffect: noEffect,
		},
		environment("virtualenv.managed", "Makes a virtual environment for Python, and installs packages in it."),
		environment("virtualenv.manage", "Another name of virtualenv.managed."),
	}
}
