package filecache

import (
	"fmt"
	"slices"
	"testing"
	"testing/fstest"

	"kmaster/internal/blob"
	"kmaster/internal/revision"
	"kmaster/internal/tree"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestRoundTripsDoNotGrowWithTheTree(t *testing.T) {
	states := fstest.MapFS{"large": {Data: make([]byte, smallFile+1)}}
	for i := range 300 {
		states[fmt.Sprint("small", i)] = &fstest.MapFile{Data: fmt.Append(nil, i%200)}
	}
	packed := must(revision.Pack(&tree.Tree{States: tree.FromFS(states, "states")}))
	cache := must(blob.Open(t.TempDir(), blob.Cache))
	// The first job fetches the manifest, every distinct small file and, when it is opened, the large one.
	for _, want := range [][]int{{1, 200, 1}, nil} {
		var trips []int
		files := must(Load(cache, packed.Snapshot.States, func(hashes []string) error {
			trips = append(trips, len(hashes))
			for _, hash := range hashes {
				must(cache.Put(must(packed.Blobs[hash].Read())))
			}
			return nil
		}))
		for _, file := range must(files.Under("")) {
			if !slices.Equal(must(file.Read()), states[file.Path].Data) {
				t.Errorf("%s differs", file.Path)
			}
		}
		if !slices.Equal(trips, want) {
			t.Errorf("the fetches had %v blobs, want %v", trips, want)
		}
	}
}
