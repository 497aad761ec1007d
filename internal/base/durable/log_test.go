package durable

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestALogTellsDamageFromATornEnd(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	log, err := CreateLog(path, []byte("{\"version\":1}\n{\"a\":1}\n"))
	must(err)
	must(log.Commit([]byte("{\"b\":2}\n")))
	synced, err := os.ReadFile(path)
	must(err)
	must(log.Append([]byte("{\"c\":3}\n\x00\x00\n{\"d\":4}\n")))
	must(log.Close())
	whole, err := os.ReadFile(path)
	must(err)

	for size := range len(whole) + 1 {
		if err := CheckLog(whole[:size]); (err == nil) != (size >= len(synced)) {
			t.Errorf("cut to %d bytes, of which %d were synced: %v", size, len(synced), err)
		}
	}
	for at := len(syncedKey); at < len(synced); at++ {
		spoilt := bytes.Clone(synced)
		spoilt[at] ^= 1
		if CheckLog(spoilt) == nil {
			t.Errorf("a wrong bit goes unseen in %q", spoilt)
		}
	}
}

func TestALogWithNoChecksumStillOpens(t *testing.T) {
	for text, intact := range map[string]bool{
		"{\"version\":1}\n":                       true,
		"{\"version\":1}\n{\"a\":1}\n{\"b\"":      true,
		"{\"version\":1}\n{\"a\"?1}\n{\"b\":2}\n": false,
		"{\"vers": false,
	} {
		if err := CheckLog([]byte(text)); (err == nil) != intact {
			t.Errorf("%q: %v", text, err)
		}
	}
}
