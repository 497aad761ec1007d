package gittree_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/cmd/kmaster/internal/gittree"
	"kmaster/test/must"
)

// export lists what exporting some names of HEAD writes: each file with its mode and text, each link with its target.
func export(t *testing.T, repo string, names ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	must.Succeed(t, must.Get(gittree.Find(t.Context(), repo)).Export(t.Context(), "HEAD", dir, names))
	var found []string
	must.Succeed(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name := strings.TrimPrefix(path, dir+"/")
		switch {
		case err != nil || info.IsDir():
		case info.Mode().IsRegular():
			found = append(found, name+" "+info.Mode().String()+" "+strings.TrimSpace(string(must.Get(os.ReadFile(path)))))
		default:
			found = append(found, name+" -> "+must.Get(os.Readlink(path)))
		}
		return err
	}))
	return strings.Join(found, "; ")
}

func TestExportWritesOnlyTheNamedPathsAsCommitted(t *testing.T) {
	repo := difftest.Write(t, difftest.NewRepo(t), "-- a/f --\none\n-- a/run --\nsh\n-- ab/g --\ntwo\n")
	must.Succeed(t, os.Chmod(repo+"/a/run", 0o700), os.Chmod(repo+"/a/f", 0o600))
	difftest.Commit(t, repo)
	difftest.Write(t, repo, "-- a/f --\nedited\n-- a/new --\nuntracked\n")
	must.Equal(t, "a folder", export(t, repo, "a", "absent"), "a/f -rw-r--r-- one; a/run -rwxr-xr-x sh")
	must.Equal(t, "a file", export(t, repo, "ab/g"), "ab/g -rw-r--r-- two")
}

func TestExportFollowsLinksOnlyWithinTheCommit(t *testing.T) {
	repo := difftest.Write(t, difftest.NewRepo(t), "-- real/f --\none\n-- real/other --\ntwo\n")
	outside := difftest.Write(t, t.TempDir(), "-- f --\noutside\n")
	must.Succeed(t, os.Symlink("real", repo+"/near"), os.Symlink("near", repo+"/far"), os.Symlink(outside, repo+"/out"), os.Symlink("loop", repo+"/loop"))
	difftest.Commit(t, repo)
	must.Equal(t, "through two links", export(t, repo, "far/f"), "far -> near; near -> real; real/f -rw-r--r-- one")
	must.Equal(t, "a link out", export(t, repo, "out/f"), "out -> "+outside)
	must.Equal(t, "a loop", export(t, repo, "loop"), "loop -> loop")
}

func TestExportTakesASubmoduleAtItsRecordedCommit(t *testing.T) {
	formula, repo := difftest.Write(t, difftest.NewRepo(t), "-- f --\nrecorded\n"), difftest.NewRepo(t)
	difftest.Commit(t, formula)
	difftest.Git(t, repo, "submodule", "add", "-q", formula, "formula")
	difftest.Commit(t, repo)
	difftest.Commit(t, difftest.Write(t, repo+"/formula", "-- f --\nlater\n"))
	must.Equal(t, "the export", export(t, repo, "formula"), "formula/f -rw-r--r-- recorded")
}
