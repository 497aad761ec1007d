package pkgrepo_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/minion/modules/pkgrepo"
	"kmaster/test/must"
	"kmaster/test/statetest"
)

const (
	archiveList = sources + ".d/team-ubuntu-tools-noble.list"
	archiveKey  = "etc/apt/keyrings/team-ubuntu-tools.gpg"
	wholeKey    = "-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nmARhYmNk\n-----END PGP PUBLIC KEY BLOCK-----\n"
)

// onUbuntu has a Launchpad on loopback, with the one archive team/tools, and counts the requests to it.
func onUbuntu(t *testing.T, sls string, files map[string]string) (*statetest.Node, *atomic.Int32) {
	var requests atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1); r.RequestURI != "/~team/+archive/ubuntu/tools?ws.op=getSigningKeyData" {
			http.NotFound(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(wholeKey)
	}))
	t.Cleanup(server.Close)
	ca := filepath.Join(t.TempDir(), "ca.pem")
	must.Succeed(t, os.WriteFile(ca, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	t.Setenv("SSL_CERT_FILE", ca)
	pkgrepo.UseLaunchpad(t, server.URL)
	n := staged(t, "Debian", sls, files)
	n.Job.Grains.Set("os", "Ubuntu")
	n.Job.Grains.Set("oscodename", "noble")
	return n, &requests
}

func TestAnArchiveGetsALineAndAKeyOfItsOwn(t *testing.T) {
	n, requests := onUbuntu(t, "x: {pkgrepo.managed: [ppa: team/tools]}", nil)
	n.Converges()
	const line = "0644 deb [signed-by=/" + archiveKey + "] https://ppa.launchpadcontent.net/team/tools/ubuntu noble main\n"
	if files := n.Files(); files[archiveList] != line || files[archiveKey] == "" || requests.Load() != 2 {
		t.Fatalf("after %d requests: %q", requests.Load(), files)
	}
	must.Succeed(t, os.Remove(filepath.Join(n.Dir, archiveKey)))
	n.Converges()
	n.Seed(map[string]string{"etc/apt/trusted.gpg.d/old.gpg": n.Files()[archiveKey]})
	n.Put("main.sls", "ppa:team/tools: {pkgrepo.absent: [keyid_ppa: True]}")
	n.Converges()
	for name, entry := range n.Files() {
		if !strings.HasSuffix(entry, "/") {
			t.Errorf("%s is left", name)
		}
	}
}

func TestAnArchiveThatAnotherProgramAddedIsLeftAlone(t *testing.T) {
	for file, text := range map[string]string{
		own: "deb http://ppa.launchpad.net/team/tools/ubuntu noble main\n",
		sources + ".d/own.sources": "Types: deb\nURIs: https://ppa.launchpadcontent.net/team/tools/ubuntu/\nSuites: noble\nComponents: main\n" +
			"Signed-By:\n -----BEGIN PGP PUBLIC KEY BLOCK-----\n .\n mDMEYWJj\n -----END PGP PUBLIC KEY BLOCK-----\n",
	} {
		n, requests := onUbuntu(t, "x: {pkgrepo.managed: [ppa: team/tools, keyid: 0123456789ABCDEF, keyserver: gone.invalid]}", map[string]string{file: "0644 " + text})
		n.Apply("ok x")
		must.Equal(t, "requests", requests.Load(), 0)
	}
}

func TestAPrivateArchivesPasswordIsReplacedAndNotShown(t *testing.T) {
	n, _ := onUbuntu(t, "x: {pkgrepo.managed: [ppa: team/tools, ppa_auth: 'me:hunter2', key_url: 'salt://key']}",
		map[string]string{archiveList: "0600 deb https://me:hunter1@private-ppa.launchpadcontent.net/team/tools/ubuntu noble main\n"})
	n.Put("key", key)
	if said, text := statetest.Describe(n.Converges()), n.Files()[archiveList]; strings.Contains(said, "hunter") || strings.Count(text, "hunter") != 1 || !strings.Contains(text, "hunter2") {
		t.Errorf("%s\n%s", said, text)
	}
}

func TestArchivesThatAreRefused(t *testing.T) {
	for arguments, want := range map[string]string{
		"ppa: team/none": "cannot get the key of ppa:team/none",
		"ppa: ../x":      "OWNER/NAME",
		"ppa: team/tools, keyid: 0123456789ABCDEF": "the keys that were found",
		"ppa: team/tools, ppa_auth: 'a:b'":         "needs keyid",
	} {
		n, _ := onUbuntu(t, "x: {pkgrepo.managed: ["+arguments+"]}", nil)
		n.Refuses(want)
	}
}
