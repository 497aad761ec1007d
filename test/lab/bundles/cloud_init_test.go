//go:build lab

package bundles

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"kmaster/test/lab"
	"kmaster/test/must"
)

const (
	// smallTree stands in for the shipped tree, which takes minutes to apply.
	smallTree = "/root/small"
	seed      = "/var/lib/cloud/seed/nocloud/user-data"
)

func TestMachinesEnrolThemselves(t *testing.T) {
	f := startFleet(t)
	f.server.WriteFile(t, smallTree+"/salt/top.sls", "base: {'role:node': [motd]}\n", 0o644)
	f.server.WriteFile(t, smallTree+"/salt/motd.sls", "/etc/motd: {file.managed: [contents: '{{ grains.id }} on {{ grains.cloud }}']}\n", 0o644)
	if t.Run("by the Vagrantfile's script", f.vagrantScript) {
		f.apply(t, "--tree", smallTree) // sets the fleet default
		t.Run("by cloud-init", f.cloudInit)
	}
}

// vagrantScript does what the Vagrantfile's provisioners do.
func (f *fleet) vagrantScript(t *testing.T) {
	vagrantfile, err := os.ReadFile("../../../Vagrantfile")
	must.Succeed(t, err)
	unit, err := os.ReadFile("../../../cmd/kmaster/internal/userdata/kminion.service")
	must.Succeed(t, err)
	script := regexp.MustCompile(`(?s)<<~'SCRIPT'\n(.*)\nSCRIPT\n`).FindStringSubmatch(string(vagrantfile))
	if script == nil {
		t.Fatal("the Vagrantfile has no script")
	}
	node := f.lab.Boot(t, "w1")
	node.WriteFile(t, "/root/enrol", strings.ReplaceAll(script[1], "192.168.56.1:4515", f.address()), 0o600)
	node.WriteFile(t, "/tmp/kminion.service", string(unit), 0o644)
	// A node's swap is the machine's, so it must not be switched off.
	node.Run(t, `ln -s /bin/true /usr/local/sbin/swapoff
		printf '/dev/sda2 /data ext4 noauto\n/dev/sda3\tnone\tswap\tnoauto\n' >/etc/fstab
		cp /srv/share/kminion /tmp`)
	const provision = `TOKEN=$1 bash /root/enrol`

	if _, err := node.Try(provision, ""); err == nil || !strings.Contains(err.Error(), "Set MASTER_TOKEN and NODE_TOKEN") {
		t.Errorf("with no token: %v", err)
	}
	token, err := f.kmaster("token", "create", "--role", "node", "--provider", "vagrant")
	must.Succeed(t, err)
	// Provisioning again needs no token, and takes a used one.
	for _, given := range []string{token, "", token} {
		node.Run(t, provision, given)
		f.awaitMinion(t, "w1")
	}
	prints(t, node, `cat /etc/fstab; stat -c %a /etc/kminion/*; systemctl is-enabled kminion`, "/dev/sda2 /data ext4 noauto\n600\nenabled")
}

func (f *fleet) cloudInit(t *testing.T) {
	program, err := os.ReadFile(f.kminion)
	must.Succeed(t, err)
	const query = `a=$(reboot)&b=[1];%27`
	address := f.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == query {
			http.ServeFile(w, r, f.kminion)
		}
	}))
	userData := func(sum [32]byte) string {
		text, err := f.kmaster("cloud-init", "--role", "node", "--provider", "gce",
			"--minion-url", address+"/kminion?"+query, "--minion-sha256", fmt.Sprintf("%x", sum))
		must.Succeed(t, err)
		return text + "\n"
	}
	node := f.lab.Boot(t, "image")
	node.Run(t, testdata(t, "cloud-init.sh"), "fresh")
	node.WriteFile(t, seed, userData(sha256.Sum256(program)), 0o600)
	node.PowerOff(t)
	node.PowerOn(t)

	// It exits with 2 after a warning, as it does if the user data is not true to its schema.
	mentions(t, node.Run(t, `cloud-init status --wait --long`), true, "status: done", "DataSourceNoCloud")
	node.Await(t, `test "$(cat /etc/motd)" = 'fresh on gce'`)
	prints(t, node, `stat -c '%a %U' /etc/kminion/* | xargs; systemctl is-enabled kminion`, "600 root 600 root\nenabled")
	userDataAsABundle(t, node, userData([32]byte{}))
}

// userDataAsABundle checks that kminion would write the files that cloud-init has, and that a wrong download is not installed.
func userDataAsABundle(t *testing.T, node *lab.Node, wrongChecksum string) {
	const apply = `/srv/share/kminion apply boot --id n --states /root/states --data-dir /root/data "$@"`
	node.Run(t, `install -D "$1" /root/states/boot.sls; rm /usr/local/bin/kminion`, seed)
	var preview outcome
	must.Succeed(t, json.Unmarshal([]byte(node.Run(t, apply, "--dry-run", "-o", "json")), &preview))
	must.EqualItems(t, "the changes", preview.notOK(), []string{"n boot:runcmd changed", "n boot:runcmd-done changed"})

	node.WriteFile(t, "/root/states/boot.sls", wrongChecksum, 0o600)
	if text, err := node.Try(apply); err == nil || !strings.Contains(text, "does not have the SHA-256") {
		t.Errorf("with a wrong checksum: %v\n%s", err, text)
	}
	prints(t, node, `ls -A /usr/local/bin`, "")
}
