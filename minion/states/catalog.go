// Package states lists every state function. Each is implemented in a package below this one.
package states

import (
	"slices"

	"kmaster/minion/state"
	"kmaster/minion/states/account"
	"kmaster/minion/states/alias"
	"kmaster/minion/states/alternatives"
	"kmaster/minion/states/archive"
	"kmaster/minion/states/check"
	"kmaster/minion/states/cloudconfig"
	"kmaster/minion/states/cmd"
	"kmaster/minion/states/cron"
	"kmaster/minion/states/debconf"
	"kmaster/minion/states/file"
	"kmaster/minion/states/git"
	"kmaster/minion/states/hosts"
	"kmaster/minion/states/http"
	"kmaster/minion/states/ini"
	"kmaster/minion/states/kmod"
	"kmaster/minion/states/kubernetes"
	"kmaster/minion/states/locale"
	"kmaster/minion/states/module"
	"kmaster/minion/states/mount"
	"kmaster/minion/states/pkg"
	"kmaster/minion/states/pkgrepo"
	"kmaster/minion/states/pki"
	"kmaster/minion/states/service"
	"kmaster/minion/states/ssh"
	"kmaster/minion/states/sysctl"
	"kmaster/minion/states/test"
	"kmaster/minion/states/timezone"
)

// Catalog returns the state functions by name.
func Catalog() map[string]*state.Definition {
	definitions := slices.Concat(
		account.Definitions(),
		alias.Definitions(),
		alternatives.Definitions(),
		archive.Definitions(),
		check.Definitions(),
		cloudconfig.Definitions(),
		cmd.Definitions(),
		cron.Definitions(),
		debconf.Definitions(),
		file.Definitions(),
		git.Definitions(),
		hosts.Definitions(),
		http.Definitions(),
		ini.Definitions(),
		kmod.Definitions(),
		kubernetes.Definitions(),
		locale.Definitions(),
		mount.Definitions(),
		pkg.Definitions(),
		pkgrepo.Definitions(),
		pki.Definitions(),
		service.Definitions(),
		ssh.Definitions(),
		sysctl.Definitions(),
		test.Definitions(),
		timezone.Definitions(),
	)
	definitions = append(definitions, module.Definitions(definitions)...)
	catalog := make(map[string]*state.Definition, len(definitions))
	for i := range definitions {
		catalog[definitions[i].Name] = &definitions[i]
	}
	return catalog
}
