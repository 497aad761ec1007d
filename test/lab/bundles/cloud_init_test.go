//go:build lab

package bundles

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
)

// Of cloud-init, only the schema check runs: its boot stages look for a metadata service. kminion carries out the user data.
func TestUserDataEnrolsANode(t *testing.T) {
	f := startFleet(t)
	program, err := os.ReadFile(f.kminion)
	must(t, err)
	const query = `a=$(reboot)&b=[1];%27`
	address := f.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == query {
			http.ServeFile(w, r, f.kminion)
		}
	}))
	node := f.lab.Boot(t, "fresh")
	boot := func(sum [32]byte) (string, error) {
		text, err := f.kmaster("cloud-init", "--role", "node", "--provider", "gce",
			"--minion-url", address+"/kminion?"+query, "--minion-sha256", fmt.Sprintf("%x", sum))
		must(t, err)
		node.WriteFile(t, "/root/states/boot.sls", text+"\n", 0o600)
		return node.Try(`/srv/share/kminion apply boot --states /root/states --data-dir /root/data`)
	}

	if text, err := boot([32]byte{}); err == nil || !strings.Contains(text, "does not have the SHA-256") {
		t.Errorf("with a wrong checksum: %v\n%s", err, text)
	}
	prints(t, node, `ls -A /usr/local/bin`, "")
	_, err = boot(sha256.Sum256(program))
	must(t, err)
	f.awaitMinion(t, "fresh")
	node.Run(t, `/srv/share/kminion apply boot --states /root/states --data-dir /root/data --dry-run --exit-code`)
	listed, err := f.kmaster("nodes", "list", "--target", "role:node and provider:gce")
	must(t, err)
	mentions(t, listed, true, "fresh")
	prints(t, node, `stat -c '%a %U' /etc/kminion/* | xargs; systemctl is-enabled kminion`, "600 root 600 root\nenabled")

	node.Run(t, `apt-get -qq update
		DEBIAN_FRONTEND=noninteractive apt-get -qq install -y python3-{configobj,jinja2,jsonpatch,jsonschema,requests,yaml} >/dev/null
		dpkg-deb -x /srv/repo/cloud-init_*.deb /root/unpacked`)
	const check = `PYTHONPATH=/root/unpacked/usr/lib/python3/dist-packages /root/unpacked/usr/bin/cloud-init schema --config-file "$1"`
	mentions(t, node.Run(t, check, "/root/states/boot.sls"), true, "Valid schema")
	node.Run(t, `sed s/permissions:/mode:/ /root/states/boot.sls >/root/broken`)
	if text, err := node.Try(check, "/root/broken"); err == nil {
		t.Errorf("the check takes a wrong key too: %s", text)
	}
}
