package locale

import (
	"os"
	"testing"
	"testing/fstest"

	"kmaster/minion/host"
)

func TestANameWithoutACharacterSetGetsTheListedOne(t *testing.T) {
	root, list := t.TempDir(), "de_DE.UTF-8 UTF-8\nde_DE ISO-8859-1\nde_DE@euro ISO-8859-15\n"
	if err := os.CopyFS(root, fstest.MapFS{"usr/share/i18n/SUPPORTED": {Data: []byte(list)}}); err != nil {
		t.Fatal(err)
	}
	machine, err := host.New(root, nil)
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{"de_DE@euro": "ISO-8859-15", "de_DE": "ISO-8859-1", "de": ""} {
		if got := usualCharset(machine.View(), name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
