package file_test

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/statetest"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func fetching(t *testing.T, url, arguments string) *statetest.Node {
	return statetest.New(t, "x: {"+managed("source: '"+url+"', "+arguments)+"}")
}

func TestARedirectGivesNothingAway(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "<%s%s>", r.Referer(), r.Header.Get("Authorization"))
	})
	own := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case password != "hunter2":
			http.Error(w, "who?", http.StatusUnauthorized)
		case r.URL.Path == "/first":
			http.Redirect(w, r, "http://"+r.Host+"/second", http.StatusFound)
		default:
			http.Redirect(w, r, other, http.StatusFound)
		}
	})
	node := fetching(t, strings.Replace(own, "//", "//me:hunter2@", 1)+"/first?token=t", "skip_verify: True")
	node.Converges()
	node.ExpectFiles(files{"f": "0644 <>"})
}

func TestContentEncoding(t *testing.T) {
	pack := func(text string) string {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprint(w, text)
		w.Close()
		return packed.String()
	}
	once, twice := pack("text"), pack(pack("text"))
	for _, c := range []struct {
		name, body, want string
		needsSum         bool
	}{
		{"/a.conf", once, "text", false}, {"/a.tar.gz?v=1", once, once, false}, {"/a.tgz", twice, once, false}, {"/mislabelled", "text", "text", false},
		{"/latest", once, once, true}, {"/a.gz", once, "text", true},
	} {
		url := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			fmt.Fprint(w, c.body)
		})
		checks := []string{fmt.Sprintf("source_hash: %x", sha256.Sum256([]byte(c.want)))}
		if !c.needsSum {
			checks = append(checks, "skip_verify: True")
		}
		for _, arguments := range checks {
			node := fetching(t, url+c.name, arguments)
			node.Converges()
			node.ExpectFiles(files{"f": "0644 " + c.want})
		}
	}
}

func TestACAIsTrustedOnceItIsInstalled(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "a") }))
	defer server.Close()
	trusted := t.TempDir()
	t.Setenv("SSL_CERT_DIR", trusted)
	fetching(t, server.URL, "skip_verify: True").Refuses("certificate")
	fetching(t, server.URL, "skip_verify: True, verify_ssl: False").Converges()

	install := statetest.New(t, "ca: {file.managed: [name: "+trusted+"/ca.pem, source: 'salt://ca']}\nx: {"+managed("skip_verify: True, source: '"+server.URL+"'")+"}")
	install.Put("ca", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	install.Apply("changed ca", "changed x")
	fetching(t, server.URL, "skip_verify: True").Converges()

	statetest.New(t, "ca: {file.absent: [name: "+trusted+"/ca.pem]}").Apply("changed ca")
	fetching(t, server.URL, "skip_verify: True").Refuses("certificate")
}

func TestETagAndKeepSource(t *testing.T) {
	var version, sent atomic.Int32
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		tag := fmt.Sprintf(`"%d"`, version.Load())
		w.Header().Set("ETag", tag)
		if r.Header.Get("If-None-Match") == tag {
			w.WriteHeader(http.StatusNotModified)
			return
		}
		sent.Add(1)
		fmt.Fprint(w, version.Load())
	})
	node := fetching(t, url, "use_etag: True")
	node.Apply("changed x")
	node.Apply("ok x")
	version.Add(1)
	node.Apply("changed x")
	node.ExpectFiles(files{"f": "0644 1"})
	if sent.Load() != 2 {
		t.Errorf("two versions were sent %d times", sent.Load())
	}
	fetching(t, url, "use_etag: True, source_hash: '"+strings.Repeat("a", 64)+"'").Apply("failed x")

	node = fetching(t, url, "skip_verify: True, keep_source: False")
	node.Converges()
	node.ExpectFiles(files{"f": "0644 1"})
	kept, _ := filepath.Glob(filepath.Join(node.Job.DataDir, "downloads", "*"))
	for _, name := range kept {
		if filepath.Ext(name) != ".sum" {
			t.Errorf("%s was kept", name)
		}
	}
}
