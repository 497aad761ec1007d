package pkgrepo_test

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const bookwormFingerprint = "4D64FEC119C2029067D6E791F8D2585B8783D481"

func debianKey(t *testing.T, name string) string {
	data, err := os.ReadFile("testdata/" + name + ".gpg")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestAKeyOverPlainHTTPNeedsACheck(t *testing.T) {
	bookworm, trixie := debianKey(t, "bookworm"), debianKey(t, "trixie")
	keys := map[string]string{"/key": bookworm, "/pks/lookup": bookworm, "/other": trixie, "/both": trixie + bookworm, "/packed": bookworm + "\xc8\x01x"}
	serve := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, keys[r.URL.Path]) }
	plain := httptest.NewServer(http.HandlerFunc(serve))
	defer plain.Close()
	secure := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/moved" {
			http.Redirect(w, r, plain.URL+"/key", http.StatusFound)
		} else {
			serve(w, r)
		}
	}))
	defer secure.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("SSL_CERT_FILE", authority)

	hash := fmt.Sprintf(", key_hash: sha256=%x", sha256.Sum256([]byte(bookworm)))
	const fingerprint, refused = ", keyid: " + bookwormFingerprint, "over plain HTTP"
	for _, c := range []struct{ address, more, refusal string }{
		{plain.URL + "/key", "", refused},
		{strings.ToUpper(plain.URL), "", refused},
		{plain.URL + "/key", ", keyid: 8783D481", refused},
		{secure.URL + "/moved", "", refused},
		{plain.URL + "/other", hash, "has the checksum"},
		{plain.URL + "/other", fingerprint, "and not " + bookwormFingerprint},
		{plain.URL + "/packed", fingerprint, "more than public keys"},
		{plain.URL + "/key", ", key_hash: '" + plain.URL + "/sums'", "want a checksum"},
		{plain.URL + "/key", hash, ""},
		{plain.URL + "/both", fingerprint, ""},
		{secure.URL + "/moved", fingerprint, ""},
		{secure.URL + "/moved", ", allow_insecure_key: true", ""},
		{secure.URL + "/key", "", ""},
	} {
		apt := staged(t, "Debian", "x: {pkgrepo.managed: [name: 'deb [signed-by=/k.gpg] http://x/a s main', key_url: '"+c.address+"'"+c.more+"]}", nil)
		dnf := staged(t, "RedHat", "x: {pkgrepo.managed: [baseurl: u, gpgkey: '"+c.address+"'"+c.more+"]}", nil)
		if c.refusal != "" {
			apt.Refuses(c.refusal)
			dnf.Refuses(c.refusal)
			continue
		}
		apt.Converges()
		if apt.Files()["k.gpg"] != "0644 "+bookworm {
			t.Errorf("%v: the keyring is %q", c, apt.Files()["k.gpg"])
		}
		dnf.Converges()
		want := c.address
		if c.more == hash || c.more == fingerprint {
			want = "file:///etc/pki/rpm-gpg/kmaster-x.asc"
			if got := dnf.Files()[want[len("file:///"):]]; !strings.Contains(got, "BLOCK-----\n\nmDMEY865UxYJ") {
				t.Errorf("%v: the key is %q", c, got)
			}
		}
		if got := dnf.Files()["etc/yum.repos.d/x.repo"]; !strings.HasSuffix(got, "gpgkey="+want+"\n") {
			t.Errorf("%v: got %q", c, got)
		}
	}
	staged(t, "RedHat", "x: {pkgrepo.managed: [baseurl: u, gpgcheck: 0, gpgkey: '"+plain.URL+"']}", nil).Converges()
	staged(t, "Debian", "x: {pkgrepo.managed: [name: 'deb http://x/a s main', keyid: 8783D481, keyserver: '"+plain.URL+"']}", nil).Refuses("8 digits cannot vouch")
}

func TestAKeyGoesWithItsRepository(t *testing.T) {
	bookworm, trixie := "0644 "+debianKey(t, "bookworm"), debianKey(t, "trixie")
	const alone, shared = "etc/apt/trusted.gpg.d/a.gpg", "etc/apt/trusted.gpg"
	n := staged(t, "Debian", "x: {pkgrepo.absent: [name: 'deb http://x/a s main', keyid: 8783D481]}",
		map[string]string{own: "0644 deb http://x/a s main\n", alone: bookworm, shared: bookworm + trixie})
	n.Converges()
	if n.Files()[alone] != "" || n.Files()[shared] != "0644 "+trixie {
		t.Errorf("got %q", n.Files())
	}
}
