package durable

import (
	"errors"
	"io/fs"
	"os"
	"testing"

	"kmaster/test/must"
)

func TestANewFileReplacesAnotherOnlyIfAsked(t *testing.T) {
	for _, named := range []bool{false, true} {
		for replace, want := range map[bool]string{false: "other", true: "new"} {
			dir := t.TempDir()
			file := must.Get(Create(must.Get(os.OpenRoot(dir)), "f", replace))
			if named && file.temporary == "" { // as on a file system without unnamed files
				must.Succeed(t, file.File.Close(), file.createNamed())
			}
			must.Get(file.WriteString("new"))
			must.Succeed(t, os.WriteFile(dir+"/f", []byte("other"), 0o600))
			must.Equal(t, "the name was refused", errors.Is(file.Commit(), fs.ErrExist), !replace)
			must.Succeed(t, file.Close())
			must.Equal(t, "the file", string(must.Get(os.ReadFile(dir+"/f"))), want)
			must.Equal(t, "the number of files", len(must.Get(os.ReadDir(dir))), 1)
		}
	}
}
