// Package apache has the states that enable Apache's modules, sites and configuration files in Debian's layout, and those
// for htpasswd files. The former make the same links and records as a2enmod and its kin, as file steps, which can be previewed and undone.
package apache

import (
	"kmaster/minion/state"
)

// Definitions lists the apache_module, apache_site, apache_conf and webutil functions.
func Definitions() (all []state.Definition) {
	for _, k := range []kind{module, site, conf} {
		// Other modules may have come to depend on a module, so its links stay when its state is gone.
		traits := state.Traits{Writing: state.NoText, SelfContained: true, NeverPruned: k == module}
		all = append(all, state.Definition{
			Name: "apache_" + k.name + ".enabled", Summary: "Enables an Apache " + k.noun + ".", Reach: state.Files, Traits: traits,
			New: func() state.Function { return &enabled{kind: k} },
		}, state.Definition{
			Name: "apache_" + k.name + ".disabled", Summary: "Disables an Apache " + k.noun + ".", Reach: state.Files, Traits: traits,
			New: func() state.Function { return &disabled{kind: k} },
		})
	}
	return append(all, passwordDefinitions()...)
}
