package file_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"kmaster/test/statetest"
)

func TestADownloadIsCachedForLaterStates(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, "data")
	}))
	defer server.Close()
	hash := fmt.Sprintf("source_hash: '%x'", sha256.Sum256([]byte("data")))
	node := statetest.New(t, "x: {file.cached: [name: '"+server.URL+"', "+hash+"]}")
	node.Converges()
	node.Put("main.sls", "$DIR/f: {file.managed: [source: '"+server.URL+"', "+hash+"]}")
	node.Converges()
	node.ExpectFiles(map[string]string{"f": "0644 data"})
	if got := requests.Load(); got != 1 {
		t.Errorf("%d requests", got)
	}
	node.Put("main.sls", "x: {file.not_cached: [name: '"+server.URL+"']}")
	node.Converges()
	node.Put("main.sls", "x: {file.cached: [name: '"+server.URL+"', skip_verify: true]}")
	node.Converges()
	node.Put("main.sls", "x: {file.cached: [name: 'salt://main.sls', "+hash+"]}")
	node.Refuses("has the checksum")
}
