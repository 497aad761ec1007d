package savedplan

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"kmaster/minion/store"
)

func TestAKeyIsKeptAndNeverReplaced(t *testing.T) {
	dir := store.Dir(t.TempDir())
	made, err := LoadKey(dir, true)
	if again, againErr := LoadKey(dir, false); err != nil || againErr != nil || !bytes.Equal(made, again) {
		t.Fatalf("made %x (%v), read %x (%v)", made, err, again, againErr)
	}
	for text, want := range map[string]string{"kminion-plan-key 2 other": "upgrade kminion", "kminion-plan-key 1 00\n": "damaged"} {
		if err := os.WriteFile(dir.Path(store.PlanKey), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadKey(dir, true); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
}
