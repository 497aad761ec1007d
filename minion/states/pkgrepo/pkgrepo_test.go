package pkgrepo_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/minion/internal/statetest"
)

const (
	sources = "etc/apt/sources.list"
	own     = sources + ".d/own.list"
	repo    = "etc/yum.repos.d/all.repo"
	key     = "-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nComment: x\r\n\r\nmDMEYWJj\r\nZA==\r\n=AbCd\r\n-----END PGP PUBLIC KEY BLOCK-----\r\n"
)

func staged(t *testing.T, family, sls string, files map[string]string) *statetest.Node {
	n := statetest.New(t, sls)
	n.Job.Root = n.Dir
	n.Job.Grains.Set("os_family", family)
	n.Seed(files)
	return n
}

func TestEdits(t *testing.T) {
	for _, c := range []struct{ sls, file, before, after string }{
		{"managed: [name: 'deb http://x/a s main', dist: t, comps: 'b,c', architectures: amd64, file: /" + own + "]", own, "# mine", "# mine\ndeb [arch=amd64] http://x/a t b c\n"},
		{"managed: [name: 'deb [arch=i386] http://x/a s main extra']", own, "deb http://x/a/ s contrib main # ours\r\n", "deb [arch=i386] http://x/a/ s contrib main extra # ours\r\n"},
		{"managed: [name: 'deb http://x/a s main']", own, "#deb http://x/a s main non-free\n", "deb http://x/a s main\n"},
		{"managed: [name: 'deb http://x/a s main', enabled: false]", own, "deb http://x/a s main\ndeb-src http://x/a s main\n", "# deb http://x/a s main\ndeb-src http://x/a s main\n"},
		{"managed: [name: 'deb http://x/a s main', clean_file: true, file: /" + own + "]", own, "deb http://x/a s main\ndeb http://old s main\n", "deb http://x/a s main\n"},
		{"absent: [name: 'deb http://x/a s main']", sources, "deb http://x/a s main contrib\ndeb http://x/a t main\n", "deb http://x/a s contrib\ndeb http://x/a t main\n"},
		{"absent: [ppa: nginx/stable]", own, "deb https://ppa.launchpadcontent.net/nginx/stable/ubuntu noble main\n", ""},
		{
			"managed: [name: b, baseurl: 'http://new', gpgcheck: true, gpgkey: [k1, k2], enabled: false]", repo,
			"[b]\nmirrorlist=m\ngpgcheck = yes\ngpgkey=k0\n  k1\n\n# next\n[c]\nmirrorlist=m\n",
			"[b]\ngpgcheck = yes\ngpgkey=k1 k2\nenabled=0\nbaseurl=http://new\n\n# next\n[c]\nmirrorlist=m\n",
		},
		{"absent: [name: b]", repo, "[b]\nbaseurl=u\n# next\n[c]\nbaseurl=u\n", "# next\n[c]\nbaseurl=u\n"},
	} {
		family := map[bool]string{true: "RedHat", false: "Debian"}[c.file == repo]
		n := staged(t, family, "x: {pkgrepo."+c.sls+"}", map[string]string{c.file: "0644 " + c.before})
		n.Converges()
		if got := strings.TrimPrefix(n.Files()[c.file], "0644 "); got != c.after {
			t.Errorf("%s: got %q, want %q", c.sls, got, c.after)
		}
	}
}

func TestASettledKeyIsNotDownloadedAndCredentialsStayOutOfTheReport(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, key)
	}))
	defer server.Close()
	n := staged(t, "Debian", "x: {pkgrepo.managed: [name: 'deb [signed-by=/k.gpg] http://u:hunter2@x/a s main', key_url: '"+server.URL+"']}", nil)
	changes := fmt.Sprint(n.Converges().States[0].Changes)
	requests.Store(0)
	n.Apply("ok x")
	if got := n.Files()["k.gpg"]; got != "0644 \x98\x33\x04abcd" || requests.Load() != 0 || strings.Contains(changes, "hunter2") {
		t.Errorf("after %d requests the key is %q, and the changes are %s", requests.Load(), got, changes)
	}
}

func TestRefusals(t *testing.T) {
	const line = "name: 'deb http://x/a s main'"
	for sls, want := range map[string]string{
		"managed: [" + line + ", keyid: AB, keyserver: k]":              "keyid: this is not supported; give the deb line a signed-by path",
		"managed: [ppa: a/b]":                                           "ppa: this is not supported",
		"managed: [name: nginx]":                                        "is not a line such as",
		"managed: [name: 'deb http://x/a s']":                           "a suite needs components",
		"managed: [" + line + `, dist: "s\nmore"]`:                      "is not a line such as",
		"managed: [" + line + ", file: /etc/x.list]":                    "apt reads such lines only from",
		"managed: [" + line + ", key_text: k]":                          "a key needs one path in the line",
		"managed: [" + line + ", key_text: '<html>', signedby: /k.gpg]": "not an OpenPGP public key",
		"absent: [name: 'deb http://y t main']":                         "the repository is in /etc/apt/sources.list.d/y.sources",
		"managed: [name: ../x, provider: dnf, baseurl: u]":              "is not the ID of a repository",
		"managed: [provider: dnf]":                                      "needs baseurl, mirrorlist or metalink",
	} {
		seed := map[string]string{sources + ".d/y.sources": "0644 Types: deb\nURIs: http://y/\nSuites: s\n t\nComponents: main\n"}
		staged(t, "Debian", "x: {pkgrepo."+sls+"}", seed).Refuses(want)
	}
}
