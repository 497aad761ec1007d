package keys_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/server/keys"
)

func TestADamagedKeyFileIsNamedWithTheRemedy(t *testing.T) {
	path := filepath.Join(t.TempDir(), "seal.key")
	for _, text := range []string{"", "kmaster-seal 1 00ff", "\x00\x00\x00"} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := keys.LoadSealKey(path); err == nil || !strings.Contains(err.Error(), path+" is damaged") || !strings.Contains(err.Error(), "kmaster restore") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
