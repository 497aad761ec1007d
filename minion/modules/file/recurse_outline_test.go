package file_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	"kmaster/test/statetest"
)

// onDiskAndUploaded runs a test with a tree that has links and empty folders: as it lies on disk, and as a minion gets it.
func onDiskAndUploaded(t *testing.T, arguments string, test func(node *statetest.Node)) {
	t.Helper()
	source := statetest.New(t, "")
	source.Seed(files{"s/d/f": "0644 a", "s/e/deep": "0755/", "s/file": "-> d/f", "s/folder": "-> d", "s/nowhere": "-> gone", "other": "0755/"})
	for _, uploaded := range []bool{false, true} {
		node := statetest.New(t, "")
		main := node.Expand("x: {file.recurse: [name: $DIR, source: 'salt://s', " + arguments + "]}")
		err := os.WriteFile(filepath.Join(source.Dir, "main.sls"), []byte(main), 0o644)
		opened, openErr := tree.Open(tree.Options{States: []string{source.Dir}})
		err = errors.Join(err, openErr)
		if err != nil {
			t.Fatal(err)
		}
		node.Job.States = opened.States
		if uploaded {
			packed, err := revision.Pack(opened)
			if err != nil {
				t.Fatal(err)
			}
			node.Job.States, err = revision.ReadManifest(packed.Snapshot.States, func(hash string) (io.ReadCloser, error) { return packed.Blobs[hash].Open() })
			if err != nil {
				t.Fatal(err)
			}
		}
		test(node)
	}
}

func TestRecurseKeepsLinksAndEmptyFolders(t *testing.T) {
	for arguments, want := range map[string]files{
		"clean: True": {"d": "0755/", "d/f": "0644 a", "file": "0644 a", "folder": "0755/", "folder/f": "0644 a"},
		"clean: True, include_empty: True, keep_symlinks: True, sym_mode: 777": {
			"d": "0755/", "d/f": "0644 a", "e": "0755/", "e/deep": "0755/", "file": "-> d/f", "folder": "-> d", "nowhere": "-> gone",
		},
		"include_empty: True, maxdepth: 0, exclude_pat: 'f*'": {"d": "0755/", "e": "0755/"},
	} {
		onDiskAndUploaded(t, arguments, func(node *statetest.Node) {
			node.Converges()
			node.ExpectFiles(want)
		})
	}
	onDiskAndUploaded(t, "keep_symlinks: True", func(node *statetest.Node) {
		node.Seed(files{"folder/mine": "0644 "})
		node.Refuses("force_symlinks")
	})
	onDiskAndUploaded(t, "keep_symlinks: True, force_symlinks: True, include_pat: file", func(node *statetest.Node) {
		node.Seed(files{"file": "0644 a"})
		node.Converges()
		node.ExpectFiles(files{"file": "-> d/f"})
	})
}
