package datadir

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFolderThatIsNotOursIsRefusedUntouched(t *testing.T) {
	for _, test := range []struct {
		format string
		mode   fs.FileMode
		want   string
	}{
		{"kmaster 2\n", 0o755, "has format 2"},
		{"kminion 1\n", 0o755, "belongs to kminion"},
		{"", 0o755, "format is damaged"},
		{"kmaster 1\n", 0o777, "anyone can write"},
	} {
		dir := t.TempDir()
		if err := errors.Join(os.WriteFile(filepath.Join(dir, "format"), []byte(test.format), 0o600), os.Chmod(dir, test.mode)); err != nil {
			t.Fatal(err)
		}
		_, err := Open(dir, "kmaster", 1)
		entries, _ := os.ReadDir(dir)
		info, _ := os.Stat(dir)
		if err == nil || !strings.Contains(err.Error(), test.want) || len(entries) != 1 || info.Mode().Perm() != test.mode {
			t.Errorf("want %q: got %v, and the folder is %s with %v", test.want, err, info.Mode(), entries)
		}
	}
}
