//go:build lab

package bundles

import (
	"fmt"
	"testing"

	"kmaster/test/must"
)

const asAdmin = `export KMASTER_CONFIG=/var/lib/kmaster/admin.yaml; `

// growToThreeKmasters starts two more masters on the first one's machine.
func (f *fleet) growToThreeKmasters(t *testing.T) {
	t.Helper()
	for _, port := range []string{"4516", "4517"} {
		token, err := f.kmaster("token", "create", "--for", "master")
		must.Succeed(t, err)
		startUnit(t, f.server, "kmaster-"+port,
			fmt.Sprintf("kmaster serve --data-dir /var/lib/kmaster-%s --listen %s:%[1]s --join %[3]s --token %s", port, f.server.Address, f.address(), token))
	}
	f.server.Await(t, asAdmin+`test "$(kmaster masters list | awk '$4 == "yes"' | wc -l)" = 3`)
}

// killLeader returns once another master leads, and the killed one runs again.
func (f *fleet) killLeader() error {
	_, err := f.server.Try(asAdmin + `
		leader() { kmaster masters list | awk '$3 == "yes" {sub(/.*:/, "kmaster-", $1); sub(/-4515/, "", $1); print $1}'; }
		killed=$(leader)
		systemctl kill --signal KILL "$killed"
		until now=$(leader) && [[ $now && $now != "$killed" ]]; do ((SECONDS < 60)); sleep 0.5; done
		systemctl start "$killed"`)
	return err
}

// awaitIdle waits for the jobs that the masters start by themselves.
func (f *fleet) awaitIdle(t *testing.T) {
	t.Helper()
	f.server.Run(t, asAdmin+`quiet=0
		while ((quiet < 5)); do
			((SECONDS < 600))
			jobs=$(kmaster jobs list)
			if grep -qw running <<<"$jobs"; then quiet=0; else quiet=$((quiet + 1)); fi
			sleep 1
		done`)
}
