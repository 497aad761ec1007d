package filecache

import (
	"fmt"
	"slices"
	"syscall"
	"testing"
	"testing/fstest"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/salt/tree"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestRoundTripsDoNotGrowWithTheTree(t *testing.T) {
	states := fstest.MapFS{"large": {Data: make([]byte, revision.SmallFile+1)}}
	for i := range 300 {
		states[fmt.Sprint("small", i)] = &fstest.MapFile{Data: fmt.Append(nil, i%200)}
	}
	packed := must.Get(revision.Pack(&tree.Tree{States: treetest.FromFS(states, "states")}))
	cache := must.Get(blob.Open(t.TempDir(), blob.Cache))
	// The first job fetches the manifest, every distinct small file and, when it is opened, the large one.
	for _, want := range [][]int{{1, 200, 1}, nil} {
		var trips []int
		files := must.Get(Load(cache, packed.Snapshot.States, func(hashes []string) error {
			trips = append(trips, len(hashes))
			for _, hash := range hashes {
				must.Get(cache.Put(must.Get(packed.Blobs[hash].Read())))
			}
			return nil
		}, nil))
		for _, file := range must.Get(files.Under("")) {
			if !slices.Equal(must.Get(file.Read()), states[file.Path].Data) {
				t.Errorf("%s differs", file.Path)
			}
		}
		if !slices.Equal(trips, want) {
			t.Errorf("the fetches had %v blobs, want %v", trips, want)
		}
	}
}

func TestAFullCacheGivesUpPinnedFilesLast(t *testing.T) {
	cache := must.Get(blob.Open(t.TempDir(), blob.Cache))
	store := func(text string) string {
		packed := must.Get(revision.Pack(&tree.Tree{States: treetest.FromFS(fstest.MapFS{"file": {Data: []byte(text)}}, "states")}))
		for _, content := range packed.Blobs {
			must.Get(cache.Put(must.Get(content.Read())))
		}
		return packed.Snapshot.States
	}
	pinned := store("pinned")
	store("old")
	var held [][2]bool // at each attempt: the pinned revision, and the old one
	full := func([]string) error {
		held = append(held, [2]bool{cache.Intact(pinned) && cache.Intact(blob.Sum([]byte("pinned"))), cache.Intact(blob.Sum([]byte("old")))})
		return syscall.ENOSPC
	}
	if _, err := Load(cache, blob.Sum(nil), full, func() []string { return []string{pinned} }); err == nil {
		t.Fatal("a revision was loaded with no room for it")
	}
	if want := [][2]bool{{true, true}, {true, false}, {false, false}}; !slices.Equal(held, want) {
		t.Errorf("the cache held %v, want %v", held, want)
	}
}
