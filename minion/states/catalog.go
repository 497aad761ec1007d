// Package states lists every state function. Each is implemented in a package below this one.
package states

import (
	"slices"

	"kmaster/minion/state"
	"kmaster/minion/states/account"
	"kmaster/minion/states/archive"
	"kmaster/minion/states/cmd"
	"kmaster/minion/states/file"
	"kmaster/minion/states/kmod"
	"kmaster/minion/states/pkg"
	"kmaster/minion/states/service"
	"kmaster/minion/states/sysctl"
	"kmaster/minion/states/test"
)

// Catalog returns the state functions by name.
func Catalog() map[string]*state.Definition {
	definitions := slices.Concat(
		archive.Definitions(),
		account.Definitions(),
		cmd.Definitions(),
		file.Definitions(),
		kmod.Definitions(),
		pkg.Definitions(),
		service.Definitions(),
		sysctl.Definitions(),
		test.Definitions(),
	)
	catalog := make(map[string]*state.Definition, len(definitions))
	for i := range definitions {
		catalog[definitions[i].Name] = &definitions[i]
	}
	return catalog
}
