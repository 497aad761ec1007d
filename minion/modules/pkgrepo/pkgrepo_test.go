package pkgrepo_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/statetest"
)

const (
	sources = "etc/apt/sources.list"
	own     = sources + ".d/own.list"
	repo    = "etc/yum.repos.d/all.repo"
	key     = "-----BEGIN PGP PUBLIC KEY BLOCK-----\r\nComment: x\r\n\r\nmDMEYWJj\r\nZA==\r\n=AbCd\r\n-----END PGP PUBLIC KEY BLOCK-----\r\n"
)

func staged(t *testing.T, family, sls string, files map[string]string) *statetest.Node {
	n := statetest.Staged(t, sls)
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
		{"managed: [name: 'deb http://x/a s main', dist: 't ', signedby: ' /k.gpg']", sources, "", "deb [signed-by=/k.gpg] http://x/a t main\n"},
		{"absent: [name: 'deb http://x/a s main']", sources, "deb http://x/a s main contrib\ndeb http://x/a t main\n", "deb http://x/a s contrib\ndeb http://x/a t main\n"},
		{"managed: [name: 'deb http://x/a s main', comments: [from, salt]]", own, "deb http://x/a s main # old\n", "deb http://x/a s main #from salt\n"},
		{"managed: [name: 'deb [signed-by=/new] http://x/a s main']", own, "deb [signed-by=/old] http://x/a s main\ndeb-src [signed-by=/old] https://x/a/ s main\n", "deb [signed-by=/new] http://x/a s main\ndeb-src [signed-by=/new] https://x/a/ s main\n"},
		{"managed: [name: 'deb http://x/a s extra', file: /" + own + "]", own, "deb [signed-by=/k] http://x/a s main\n", "deb [signed-by=/k] http://x/a s main\ndeb [signed-by=/k] http://x/a s extra\n"},
		{"managed: [name: b, clean_file: true, file: /" + repo + "]", repo, "[a]\nbaseurl=u\n[b]\nbaseurl=u\n[c]\nbaseurl=u\n", "[b]\nbaseurl=u\n"},
		{"absent: [ppa: nginx/stable]", own, "deb https://ppa.launchpadcontent.net/nginx/stable/ubuntu noble main\n", ""},
		{
			"managed: [name: b, comments: [by salt], baseurl: 'http://new', gpgcheck: true, gpgkey: [k1, k2], enabled: false]", repo,
			"[b]\nmirrorlist=m\ngpgcheck = yes\ngpgkey=k0\n  k1\n\n# next\n[c]\nmirrorlist=m\n",
			"[b]\n# by salt\ngpgcheck = yes\ngpgkey=k1 k2\nenabled=0\nbaseurl=http://new\n\n# next\n[c]\nmirrorlist=m\n",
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
	n := staged(t, "Debian", "x: {pkgrepo.managed: [name: 'deb [signed-by=/k.gpg] http://u:p@hunter2@x/a s main', allow_insecure_key: true, key_url: '"+server.URL+"']}", nil)
	changes := fmt.Sprint(n.Converges().States[0].Changes)
	requests.Store(0)
	n.Apply("ok x")
	if got := n.Files()["k.gpg"]; got != "0644 \x98\x33\x04abcd" || requests.Load() != 0 || strings.Contains(changes, "hunter2") {
		t.Errorf("after %d requests the key is %q, and the changes are %s", requests.Load(), got, changes)
	}
}

// The keys are Debian's, and their fingerprints are gpg's.
func TestKeysComeFromAKeyServerOnceAndOnlyThoseAskedFor(t *testing.T) {
	read := func(name string) string {
		data, err := os.ReadFile("testdata/" + name + ".gpg")
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	bookworm, trixie := read("bookworm"), read("trixie")
	const bookwormID, trixieID = "4D64FEC119C2029067D6E791F8D2585B8783D481", "762F67A0B2C39DE4"
	keys := map[string]string{bookwormID: bookworm, trixieID: trixie, "8783D481": bookworm + trixie, "AAAAAAAA": trixie, "B2C39DE4": trixie[:99]}
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, keys[strings.TrimPrefix(r.URL.RequestURI(), "/pks/lookup?op=get&options=mr&search=0x")])
	}))
	defer server.Close()
	node := func(arguments string, files map[string]string) *statetest.Node {
		return staged(t, "Debian", fmt.Sprintf("x: {pkgrepo.managed: [name: 'deb http://x/a s main', keyserver: '%s', %s]}", server.Listener.Addr(), arguments), files)
	}

	n := node("keyid: ["+bookwormID+", 0x"+trixieID+"]", nil)
	path := n.Converges().States[0].Changes["key"].(string)
	requests.Store(0)
	n.Apply("ok x")
	if !strings.HasPrefix(path, "/etc/apt/trusted.gpg.d/") || n.Files()[path[1:]] != "0644 "+bookworm+trixie || requests.Load() != 0 {
		t.Errorf("%s holds %q, after %d more requests", path, n.Files()[path[1:]], requests.Load())
	}
	n = node("signedby: /k.gpg, keyid: "+trixieID, map[string]string{"k.gpg": "0644 " + bookworm})
	n.Converges()
	if n.Files()["k.gpg"] != "0644 "+bookworm+trixie {
		t.Error("the keyring does not hold both its own key and the new one")
	}
	node("keyid: 8783D481", nil).Refuses("not the one key")
	node("keyid: AAAAAAAA", nil).Refuses("not the one key")
	node("keyid: B2C39DE4", nil).Refuses("damaged")
}

func TestRefusals(t *testing.T) {
	const line = "name: 'deb http://x/a s main'"
	for sls, want := range map[string]string{
		"managed: [" + line + ", keyid: AB, keyserver: k]":              "not 8, 16 or 40 hexadecimal digits",
		"managed: [" + line + ", keyid: C300EE8C]":                      "keyid needs a key server",
		"managed: [ppa: a/b]":                                           "ppa: this node is not Ubuntu",
		"managed: [name: nginx]":                                        "is not a line such as",
		"managed: [name: 'deb http://x/a s']":                           "a suite needs components",
		"managed: [" + line + `, dist: "s\nmore"]`:                      "is not a line such as",
		"managed: [" + line + ", dist: 's t']":                          "is not a line such as",
		"managed: [" + line + ", signedby: /my key.gpg]":                "is not a line such as",
		"managed: [" + line + ", comps: 'a#b']":                         "is not a line such as",
		"managed: [" + line + ", file: /etc/x.list]":                    "apt reads such lines only from",
		"managed: [" + line + ", key_text: k, signedby: ABCD]":          "a key needs one path in the line",
		"managed: [" + line + ", key_text: '<html>', signedby: /k.gpg]": "not an OpenPGP public key",
		"managed: [name: 'deb [colour=red] http://y t main']":           "has no field for the option colour",
		"managed: [name: 'deb [arch=a b] http://x s main']":             "must be name=value",
		"managed: [" + line + ", signedby: k.gpg]":                      "absolute paths or whole fingerprints",
		"managed: [" + line + ", type: deb-src]":                        "starts with deb;",
		"managed: [" + line + ", keyserver: k]":                         "it needs keyid",
		"managed: [" + line + ", key_hash: ab]":                         "it needs key_url",
		"managed: [name: x, provider: dnf, baseurl: u, dist: s]":        "are for apt",
		"absent: [name: x, provider: dnf, keyid: C300EE8C]":             "it is for apt",
		"managed: [name: ../x, provider: dnf, baseurl: u]":              "is not the ID of a repository",
		"managed: [provider: dnf]":                                      "needs baseurl, mirrorlist or metalink",
	} {
		seed := map[string]string{sources + ".d/y.sources": "0644 Types: deb\nURIs: http://y/\nSuites: s\n t\nComponents: main\n"}
		staged(t, "Debian", "x: {pkgrepo."+sls+"}", seed).Refuses(want)
	}
}
