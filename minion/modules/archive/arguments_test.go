package archive_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func TestExcludeMatchesAsTarDoes(t *testing.T) {
	archive := tarOf("app/", "app/run=x", "app/doc/", "app/doc/a b.md=x")
	for _, options := range []string{"--exclude=doc", "--exclude app/doc", "z --exclude='*/d[!a]?'", `--exclude 'a b.md' --exclude=do\c --exclude=un`} {
		node := nodeWith(t, archive, fmt.Sprintf("options: %q", options))
		node.Converges()
		node.ExpectFiles(map[string]string{"out": "0755/", "out/app": "0750/", "out/app/run": "0640 x"})
	}
}

func TestArgumentsThatCannotBeHeeded(t *testing.T) {
	for arguments, want := range map[string]string{
		"options: -j":                                     "-j is not supported for a zip archive",
		"options: --exclude":                              "needs a value",
		"options: --strip-components=-1":                  "needs a number",
		"excludes: [app/a]":                               "excludes",
		"source_hash: sha256=" + strings.Repeat("0", 64):  strings.Repeat("0", 64),
		"skip_files_list_verify: True, skip_verify: True": "give either",
	} {
		nodeWith(t, zipOf("app/a=x"), arguments).Refuses(want)
	}
}

func TestPaddingAndFilters(t *testing.T) {
	const code = "\xe8\x01\x00\x00\x00"
	plain, zeros := tarOf("app/a="+code), strings.Repeat("\x00", 700)
	for archive, want := range map[string]string{
		compress("gz", plain) + zeros:                                     "0640 " + code,
		compress("gz", plain[:514]) + zeros + compress("gz", plain[514:]): "0640 " + code,
		string(must.Get(os.ReadFile("testdata/x86.tar.xz"))):              "0644 " + strings.Repeat(code, 4),
	} {
		node := nodeWith(t, archive, "")
		node.Converges()
		node.ExpectFiles(map[string]string{"out": "0755/", "out/app": "0755/", "out/app/a": want})
	}
	nodeWith(t, compress("gz", plain)+zeros+"a damaged second member", "").Refuses("invalid header")
}

func TestSkipFilesListVerifyTrustsTheChecksum(t *testing.T) {
	archive := tarOf("app/", "app/a=x")
	node := nodeWith(t, archive, fmt.Sprintf("source_hash: sha256=%x, source_hash_update: True, skip_files_list_verify: True", sha256.Sum256([]byte(archive))))
	node.Converges()
	check(os.Remove(node.Dir + "/out/app/a"))
	node.Apply()
	node.ExpectFiles(map[string]string{"out": "0755/", "out/app": "0750/"})
}

func TestAnETagSparesTheDownload(t *testing.T) {
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("ETag", `"1"`)
		if r.Header.Get("If-None-Match") == "" {
			downloads.Add(1)
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(tarOf("app/", "app/a=x")))
	}))
	defer server.Close()
	node := statetest.New(t, "x: {archive.extracted: [name: $DIR/out, use_etag: True, source: '"+server.URL+"/a.tar']}")
	node.Apply()
	node.Apply()
	node.ExpectFiles(map[string]string{"out": "0755/", "out/app": "0750/", "out/app/a": "0640 x"})
	if got := downloads.Load(); got != 1 {
		t.Errorf("%d downloads, want 1", got)
	}
}
