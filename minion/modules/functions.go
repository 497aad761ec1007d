package modules

import (
	"slices"
	"sync"

	"kmaster/internal/salt/funcs"
	"kmaster/minion/modules/account"
	"kmaster/minion/modules/acl"
	"kmaster/minion/modules/alternatives"
	"kmaster/minion/modules/apache"
	"kmaster/minion/modules/blockdev"
	"kmaster/minion/modules/cmd"
	"kmaster/minion/modules/cp"
	"kmaster/minion/modules/disk"
	"kmaster/minion/modules/dns"
	"kmaster/minion/modules/docker"
	"kmaster/minion/modules/environ"
	"kmaster/minion/modules/event"
	"kmaster/minion/modules/file"
	"kmaster/minion/modules/firewall"
	"kmaster/minion/modules/gem"
	"kmaster/minion/modules/git"
	"kmaster/minion/modules/grains"
	"kmaster/minion/modules/hashutil"
	"kmaster/minion/modules/hosts"
	"kmaster/minion/modules/http"
	"kmaster/minion/modules/kmod"
	"kmaster/minion/modules/kubernetes"
	"kmaster/minion/modules/mine"
	"kmaster/minion/modules/mount"
	"kmaster/minion/modules/mysql"
	"kmaster/minion/modules/network"
	"kmaster/minion/modules/npm"
	"kmaster/minion/modules/pip"
	"kmaster/minion/modules/pkg"
	"kmaster/minion/modules/postgres"
	"kmaster/minion/modules/rabbitmq"
	"kmaster/minion/modules/service"
	"kmaster/minion/modules/ssh"
	"kmaster/minion/modules/status"
	"kmaster/minion/modules/supervisord"
	"kmaster/minion/modules/sysctl"
	"kmaster/minion/modules/system"
	"kmaster/minion/modules/test"
	"kmaster/minion/modules/timezone"
	"kmaster/minion/modules/x509"
)

// Functions returns every execution function: the pure ones, and those of the modules below this package.
func Functions() funcs.Registry { return functions() }

var functions = sync.OnceValue(func() funcs.Registry { return funcs.PureFunctions().With(hostFunctions()...) })

func hostFunctions() []funcs.Definition {
	return slices.Concat(
		account.Functions(),
		acl.Functions(),
		apache.Functions(),
		blockdev.Functions(),
		alternatives.Functions(),
		cmd.Functions(),
		cp.Functions(),
		disk.Functions(),
		dns.Functions(),
		docker.Functions(),
		environ.Functions(),
		event.Functions(),
		file.Functions(),
		gem.Functions(),
		firewall.Functions(),
		git.Functions(),
		grains.Functions(),
		hashutil.Functions(),
		hosts.Functions(),
		http.Functions(),
		kmod.Functions(),
		kubernetes.EncryptionFunctions(),
		mine.Functions(),
		mount.Functions(),
		mysql.Functions(),
		network.Functions(),
		npm.Functions(),
		pip.Functions(),
		pkg.Functions(),
		postgres.Functions(),
		rabbitmq.Functions(),
		service.Functions(),
		ssh.Functions(),
		status.Functions(),
		supervisord.Functions(),
		sysctl.Functions(),
		system.Functions(),
		test.Functions(),
		timezone.Functions(),
		x509.Functions(),
	)
}
