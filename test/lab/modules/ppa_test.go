//go:build lab

package modules_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"kmaster/test/must"
)

// signedArchive makes a signed repository with one package, and a certificate for Launchpad's names that the node trusts.
const signedArchive = `mkdir -p /opt/ppa/p/DEBIAN; cd /opt/ppa
printf 'Package: from-ppa\nVersion: 1\nArchitecture: all\nMaintainer: t\nDescription: t\n' >p/DEBIAN/control
dpkg-deb -b p p.deb
sum() { sha256sum $1 | cut -d' ' -f1; }
{ cat p/DEBIAN/control; printf 'Filename: p.deb\nSize: %s\nSHA256: %s\n' $(stat -c %s p.deb) $(sum p.deb); } >Packages
gpg -q --batch --passphrase '' --quick-gen-key ppa ed25519; gpg -a --export >key
arch=$(dpkg --print-architecture)
printf 'Suite: noble\nDate: %s\nComponents: main\nArchitectures: %s\nSHA256:\n %s %s main/binary-%s/Packages\n' \
	"$(date -Ru)" $arch $(sum Packages) $(stat -c %s Packages) $arch | gpg --clearsign >InRelease
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock -keyout tls.key -out tls.crt \
	-addext subjectAltName=DNS:api.launchpad.net,DNS:ppa.launchpadcontent.net
cp tls.crt /usr/local/share/ca-certificates/; update-ca-certificates
echo UBUNTU_CODENAME=noble >>/etc/os-release`

// serveLaunchpad returns a proxy that leads every connection to a mock of Launchpad.
func serveLaunchpad(t *testing.T, n toolNode) string {
	files := map[string][]byte{}
	for _, name := range []string{"p.deb", "Packages", "InRelease", "key", "tls.key", "tls.crt"} {
		files[name] = must.Get(n.Command("cat", "/opt/ppa/"+name).Output())
	}
	mock := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch file := files[path.Base(r.URL.Path)]; {
		case r.Host+r.RequestURI == "api.launchpad.net/devel/~team/+archive/ubuntu/tools?ws.op=getSigningKeyData":
			_ = json.NewEncoder(w).Encode(string(files["key"]))
		case r.Host == "ppa.launchpadcontent.net" && file != nil:
			_, _ = w.Write(file)
		default:
			http.NotFound(w, r)
		}
	}))
	mock.TLS = &tls.Config{Certificates: []tls.Certificate{must.Get(tls.X509KeyPair(files["tls.crt"], files["tls.key"]))}}
	mock.StartTLS()
	t.Cleanup(mock.Close)
	return n.lab.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		server, err := net.Dial("tcp", mock.Listener.Addr().String())
		if err != nil {
			return
		}
		defer server.Close()
		client, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}))
}

func TestPPA(t *testing.T) {
	n := bootToolNode(t, "ppa", "gnupg openssl")
	n.Run(t, signedArchive)
	n.variables = "https_proxy=" + serveLaunchpad(t, n)
	const sls, listing = "repo: {pkgrepo.managed: [ppa: team/tools]}", "ls /etc/apt/keyrings; ls /etc/apt/sources.list.d"
	n.Converges(t, sls, "changed", listing, "team-ubuntu-tools.gpg team-ubuntu-tools-noble.list")
	n.Converges(t, "from-ppa: pkg.installed", "changed", "dpkg-query -W from-ppa", "from-ppa 1")
	n.fails(t, "repo: {pkgrepo.managed: [ppa: team/none]}", "cannot get the key")
	n.variables = "" // nothing is asked any more
	n.run(t, sls, "", "ok")
	n.Converges(t, "repo: {pkgrepo.absent: [ppa: team/tools]}", "changed", listing, "")
}
