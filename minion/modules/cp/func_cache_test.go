package cp_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"kmaster/test/statetest"
)

func TestCaching(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "served") }))
	defer server.Close()
	n := statetest.New(t, "")
	n.Put("files/a", "one")
	n.Put("files/deep/b", "two")
	n.Seed(map[string]string{"local": "0644 here"})
	stale := filepath.Join(n.Job.DataDir, "tree-copies/gone/old")
	if err := os.MkdirAll(stale, 0o700); err != nil {
		t.Fatal(err)
	}
	n.Answers(map[string]string{
		"file.read(salt.cp.cache_file('salt://files/a'))":       "one",
		"file.read(salt.cp.cache_dir('salt://files')[1])":       "two",
		"file.read(salt.cp.cache_file('" + server.URL + "/c'))": "served",
		"cp.cache_file('salt://none')":                          "False",
		"cp.cache_dir('salt://none')":                           "[]",
		"cp.cache_file('$DIR/local') == '$DIR/local'":           "True",
		"cp.get_url('" + server.URL + "/d', dest=None)":         "served",
		"cp.get_url('salt://files/a', None)":                    "one",
	})
	if _, err := os.Stat(filepath.Dir(stale)); err == nil {
		t.Error("a copy of what the tree lacks is kept")
	}
}
