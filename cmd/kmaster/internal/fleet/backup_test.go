package fleet

import (
	"os"
	"testing"

	"kmaster/test/must"
)

func TestABackupReplacesOnlyAnEmptyFileOrAnotherBackup(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"empty": "", "older": "age-encryption.org/v1\n", "notes": "keep me"} {
		must.Succeed(t, os.WriteFile(name, []byte(text), 0o600))
	}
	must.Succeed(t, os.Symlink("older", "link"))
	must.Succeed(t, checkBackupPath("new"), checkBackupPath("empty"), checkBackupPath("older"))
	for path, want := range map[string]string{
		"notes": "is not a backup", "link": "is not a regular file", ".": "is not a regular file", "-": "not to stdout", "gone/new": "no such file",
	} {
		must.FailWith(t, checkBackupPath(path), want)
	}
}
