package file_test

import (
	"crypto/md5"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"kmaster/test/statetest"
)

func TestDownloads(t *testing.T) {
	const payload = "payload\n"
	sum, wrong := fmt.Sprintf("%x", sha256.Sum256([]byte(payload))), strings.Repeat("0", 64)
	var fetched atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/tool":
			fetched.Add(1)
			fmt.Fprint(w, payload)
		case "/SUMS":
			fmt.Fprintf(w, "%s  other\r\n%s *dist/tool\r\n", wrong, sum)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	download := func(arguments string) *statetest.Node {
		return statetest.New(t, strings.ReplaceAll("x: {file.managed: [name: $DIR/f, "+arguments+"]}", "URL", server.URL))
	}

	for _, hash := range []string{"sha256=" + sum, " " + strings.ToUpper(sum), fmt.Sprintf("md5=%x", md5.Sum([]byte(payload))), "URL/SUMS"} {
		fetched.Store(0)
		node := download("source: 'URL/tool', source_hash: '" + hash + "'")
		node.Converges()
		node.ExpectFiles(files{"f": "0644 " + payload})
		if fetched.Load() != 1 {
			t.Errorf("%s: fetched %d times over a dry run and two applies", hash, fetched.Load())
		}
	}
	download("source: ['URL/gone', 'URL/tool'], skip_verify: True").Converges()
	download("source: 'URL/tool'").Refuses("needs source_hash")
	download("source: 'URL/tool', source_hash: sha256=abc").Refuses("want a checksum")

	withPassword := strings.Replace(server.URL, "//", "//me:hunter2@", 1)
	for source, want := range map[string]string{"/tool?key=hunter2": "has the checksum sha256=" + sum, "/gone": "404"} {
		node := download("source: '" + withPassword + source + "', source_hash: '" + wrong + "'")
		node.Seed(files{"f": "0644 old"})
		if said := statetest.Describe(node.Apply("failed x")); !strings.Contains(said, want) || strings.Contains(said, "hunter2") {
			t.Errorf("want %q and no password in %s", want, said)
		}
		node.ExpectFiles(files{"f": "0644 old"})
	}
}

func TestAServerWithAnUntrustedCertificateIsRefused(t *testing.T) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	statetest.New(t, "x: {file.managed: [name: $DIR/f, skip_verify: True, source: '"+server.URL+"']}").Refuses("certificate")
}
