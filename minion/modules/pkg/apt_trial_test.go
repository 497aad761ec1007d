package pkg

import (
	"slices"
	"testing"
)

func TestListsThatNoReleaseFileCovers(t *testing.T) {
	got := withoutRelease([]string{
		"deb.example_dists_stable_InRelease", "deb.example_dists_stable_main_binary-amd64_Packages.lz4",
		"flat.example_._Release", "flat.example_._Packages", "_opt_repo_._Packages", "lock", "partial",
	})
	if want := []string{"_opt_repo_._Packages"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
