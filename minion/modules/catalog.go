// Package modules lists the state functions (Catalog) and the execution functions (Functions) of the packages below it.
// Each of those is one of Salt's modules: its execution functions are in func_*.go, and are registered in functions.go.
package modules

import (
	"slices"

	"kmaster/minion/modules/account"
	"kmaster/minion/modules/acl"
	"kmaster/minion/modules/alias"
	"kmaster/minion/modules/alternatives"
	"kmaster/minion/modules/apache"
	"kmaster/minion/modules/archive"
	"kmaster/minion/modules/blockdev"
	"kmaster/minion/modules/check"
	"kmaster/minion/modules/cloudconfig"
	"kmaster/minion/modules/cmd"
	"kmaster/minion/modules/cron"
	"kmaster/minion/modules/debconf"
	"kmaster/minion/modules/docker"
	"kmaster/minion/modules/environ"
	"kmaster/minion/modules/etcd"
	"kmaster/minion/modules/event"
	"kmaster/minion/modules/file"
	"kmaster/minion/modules/firewall"
	"kmaster/minion/modules/gem"
	"kmaster/minion/modules/git"
	"kmaster/minion/modules/grains"
	"kmaster/minion/modules/hosts"
	"kmaster/minion/modules/http"
	"kmaster/minion/modules/ini"
	"kmaster/minion/modules/kmod"
	"kmaster/minion/modules/kubernetes"
	"kmaster/minion/modules/locale"
	"kmaster/minion/modules/module"
	"kmaster/minion/modules/mount"
	"kmaster/minion/modules/mysql"
	"kmaster/minion/modules/npm"
	"kmaster/minion/modules/pip"
	"kmaster/minion/modules/pkg"
	"kmaster/minion/modules/pkgrepo"
	"kmaster/minion/modules/pki"
	"kmaster/minion/modules/postgres"
	"kmaster/minion/modules/rabbitmq"
	"kmaster/minion/modules/service"
	"kmaster/minion/modules/ssh"
	"kmaster/minion/modules/supervisord"
	"kmaster/minion/modules/sysctl"
	"kmaster/minion/modules/system"
	"kmaster/minion/modules/test"
	"kmaster/minion/modules/timezone"
	"kmaster/minion/modules/x509"
	"kmaster/minion/state"
)

// Catalog returns the state functions by name.
func Catalog() state.Catalog {
	definitions := slices.Concat(
		account.Definitions(),
		acl.Definitions(),
		alias.Definitions(),
		alternatives.Definitions(),
		apache.Definitions(),
		archive.Definitions(),
		blockdev.Definitions(),
		check.Definitions(),
		cloudconfig.Definitions(),
		cmd.Definitions(),
		cron.Definitions(),
		debconf.Definitions(),
		docker.Definitions(),
		environ.Definitions(),
		etcd.Definitions(),
		event.Definitions(),
		file.Definitions(),
		gem.Definitions(),
		firewall.Definitions(),
		git.Definitions(),
		grains.Definitions(),
		hosts.Definitions(),
		http.Definitions(),
		ini.Definitions(),
		kmod.Definitions(),
		kubernetes.Definitions(),
		locale.Definitions(),
		module.Definitions(Functions()),
		mount.Definitions(),
		npm.Definitions(),
		pip.Definitions(),
		mysql.Definitions(),
		pkg.Definitions(),
		pkgrepo.Definitions(),
		pki.Definitions(),
		postgres.Definitions(),
		rabbitmq.Definitions(),
		service.Definitions(),
		ssh.Definitions(),
		supervisord.Definitions(),
		sysctl.Definitions(),
		system.Definitions(),
		test.Definitions(),
		timezone.Definitions(),
		x509.Definitions(),
	)
	catalog := make(state.Catalog, len(definitions))
	for i := range definitions {
		catalog[definitions[i].Name] = &definitions[i]
	}
	return catalog
}
