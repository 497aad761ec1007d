package datadir_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/internal/base/datadir"
)

func TestADamagedFormatFileIsNamedWithTheRemedy(t *testing.T) {
	dir := t.TempDir()
	check := func(text string) error {
		if err := os.WriteFile(filepath.Join(dir, "format"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return datadir.Check(dir, "kmaster", 1)
	}
	for _, text := range []string{"", "kmast", "\x00\x00\x00"} {
		if err := check(text); err == nil || !strings.Contains(err.Error(), "format is damaged") || !strings.Contains(err.Error(), "`kmaster 1`") {
			t.Errorf("%q: %v", text, err)
		}
	}
	if err := check("kmaster 1\n"); err != nil {
		t.Error(err)
	}
}
