package revision

import (
	"bytes"
	"io"
	"io/fs"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
	"kmaster/test/treetest"
)

func TestATreeComesBackAsItWasPacked(t *testing.T) {
	states := fstest.MapFS{"a/b.sls": {Data: []byte("b")}, "a.sls": {}, "a-b/run.sh": {Data: []byte("run"), Mode: 0o755}}
	original := &tree.Tree{States: treetest.FromFS(states, "states"), Pillar: treetest.FromFS(fstest.MapFS{"top.sls": {Data: []byte("p")}}, "pillar")}
	packed := must.Get(Pack(original))
	unpacked, all, err := Unpack(packed.Snapshot, func(hash string) (io.ReadCloser, error) { return packed.Blobs[hash].Open() })
	if err != nil || len(all) != 4 {
		t.Fatalf("%d files, %v", len(all), err)
	}
	if file := must.Get(unpacked.States.File("a-b/run.sh")); file.Origin != "states/a-b/run.sh" || file.Mode != 0o755 || must.Get(file.Text()) != "run" {
		t.Errorf("got %+v", file)
	}
	id := must.Get(ID(packed.Snapshot))
	if must.Get(ID(must.Get(Pack(unpacked)).Snapshot)) != id {
		t.Error("the same tree has another ID")
	}
	states["a.sls"].Data = []byte("edited")
	if must.Get(ID(must.Get(Pack(&tree.Tree{States: treetest.FromFS(states, "states"), Pillar: original.Pillar})).Snapshot)) == id {
		t.Error("an edited tree has the same ID")
	}
}

func TestOriginsDoNotDependOnWhereTheTreeIs(t *testing.T) {
	top := fstest.MapFS{"top.sls": {}}
	for _, test := range [][3]string{
		{"states", "pillar", "states/top.sls pillar/top.sls"},
		{"/home/a/fleet/states", "/home/a/fleet/pillar", "states/top.sls pillar/top.sls"},
		{"../fleet/states", "../fleet/pillar", "states/top.sls pillar/top.sls"},
		{"/srv/salt/base", "/srv/pillar/base", "salt/base/top.sls pillar/base/top.sls"},
		{"/srv/salt", "pillar", "/srv/salt/top.sls pillar/top.sls"},
	} {
		packed := must.Get(Pack(&tree.Tree{States: treetest.FromFS(top, test[0]), Pillar: treetest.FromFS(top, test[1])}))
		_, all, err := Unpack(packed.Snapshot, func(hash string) (io.ReadCloser, error) { return packed.Blobs[hash].Open() })
		if err != nil || all[0].Origin+" "+all[1].Origin != test[2] {
			t.Errorf("%q: got %v, %v", test, all, err)
		}
	}
}

func TestBadManifestsAreRefused(t *testing.T) {
	file := func(path string) *pb.ManifestFile { return &pb.ManifestFile{Path: path, Hash: blob.Sum(nil)} }
	for _, manifest := range []*pb.Manifest{
		{Version: 2},
		{Version: 1, Files: []*pb.ManifestFile{file("../up")}},
		{Version: 1, Files: []*pb.ManifestFile{file("/etc/passwd")}},
		{Version: 1, Files: []*pb.ManifestFile{file("a"), file("a")}},
		{Version: 1, Files: []*pb.ManifestFile{{Path: "a", Hash: "../seal.key"}}},
	} {
		data := must.Get(proto.Marshal(manifest))
		if _, err := ReadManifest("", func(string) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }); err == nil {
			t.Errorf("%v was accepted", manifest)
		}
	}
}

func TestContentIsWhatGitKeeps(t *testing.T) {
	sum := func(part, name, text string, mode fs.FileMode) string {
		files, none := fstest.MapFS{name: {Data: []byte(text), Mode: mode}}, fstest.MapFS{}
		if part == "pillar" {
			files, none = none, files
		}
		return must.Get(Pack(&tree.Tree{States: treetest.FromFS(files, part), Pillar: treetest.FromFS(none, "pillar")})).Snapshot.Content
	}
	want := sum("states", "a.sls", "a", 0o644)
	if sum("salt", "a.sls", "a", 0o600) != want {
		t.Error("a umask or a folder's name counts")
	}
	for what, got := range map[string]string{
		"part": sum("pillar", "a.sls", "a", 0o644), "name": sum("states", "b.sls", "a", 0o644),
		"text": sum("states", "a.sls", "b", 0o644), "executable bit": sum("states", "a.sls", "a", 0o755),
	} {
		if got == want {
			t.Errorf("a file's %s does not count", what)
		}
	}
}
