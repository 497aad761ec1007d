package gittree_test

import (
	"os"
	"path/filepath"
	"testing"

	"kmaster/cmd/kmaster/internal/diff/difftest"
	"kmaster/cmd/kmaster/internal/gittree"
	"kmaster/test/must"
)

func TestRelativeFollowsLinksOnlyAsFarAsTheRepository(t *testing.T) {
	top := difftest.Write(t, difftest.NewRepo(t), "-- real/f --\n")
	entrance := filepath.Join(t.TempDir(), "entrance")
	must.Succeed(t, os.Symlink(top, entrance), os.Symlink("real", top+"/link"))
	repo := must.Get(gittree.Find(t.Context(), entrance+"/not/yet/there"))
	for path, want := range map[string]string{top: ".", entrance + "/link/f": "link/f", top + "/absent": "absent", t.TempDir(): ""} {
		if got, inside := repo.Relative(path); got != want || inside != (want != "") {
			t.Errorf("%s is %q (inside: %t), want %q", path, got, inside, want)
		}
	}
}

func TestTracksTakesNamesLiterally(t *testing.T) {
	top := difftest.Write(t, difftest.NewRepo(t), "-- a/f --\n")
	difftest.Commit(t, top)
	repo := must.Get(gittree.Find(t.Context(), difftest.Write(t, top, "-- untracked --\n")))
	for name, want := range map[string]bool{"a": true, "a/f": true, "a/*": false, "untracked": false} {
		must.Equal(t, name, must.Get(repo.Tracks(t.Context(), name)), want)
	}
}

func TestCommitResolvesOneRevision(t *testing.T) {
	top := difftest.History(t)
	repo := must.Get(gittree.Find(t.Context(), top))
	must.Equal(t, "main~", must.Get(repo.Commit(t.Context(), "main~")), difftest.Git(t, top, "rev-parse", "HEAD~"))
	for revision, want := range map[string]string{
		"main~...main": "git merge-base main~ main", "main:deploy": "neither a folder nor a commit", "--all": "neither a folder nor a commit",
	} {
		_, err := repo.Commit(t.Context(), revision)
		must.FailWith(t, err, want)
	}
}
