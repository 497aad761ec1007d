package revision

import (
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"unicode/utf8"

	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
)

// describe starts the manifest of files with all but its list of them. It leaves out what is not UTF-8, which no state can name.
func describe(files tree.Files) (*pb.Manifest, error) {
	outline, err := tree.OutlineOf(files, "")
	if err != nil {
		return nil, err
	}
	nameable := func(names []string) []string {
		return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !utf8.ValidString(name) })
	}
	manifest := &pb.Manifest{Version: manifestVersion, Ignored: nameable(tree.Ignored(files)), EmptyFolders: nameable(outline.EmptyFolders)}
	for _, name := range nameable(slices.Sorted(maps.Keys(outline.Links))) {
		manifest.Links = append(manifest.Links, &pb.ManifestLink{Path: name, Target: []byte(outline.Links[name])})
	}
	return manifest, nil
}

func outlineOf(manifest *pb.Manifest) (tree.Outline, error) {
	outline := tree.Outline{Links: map[string]string{}, EmptyFolders: manifest.EmptyFolders}
	for _, link := range manifest.Links {
		outline.Links[link.Path] = string(link.Target)
	}
	for _, name := range slices.AppendSeq(slices.Clone(outline.EmptyFolders), maps.Keys(outline.Links)) {
		if !fs.ValidPath(name) || name == "." {
			return outline, fmt.Errorf("manifest: the path %.200q is invalid", name)
		}
	}
	return outline, nil
}
