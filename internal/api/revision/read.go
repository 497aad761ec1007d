package revision

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
)

// Opener reads a blob.
type Opener func(hash string) (io.ReadCloser, error)

// ReadManifest reads and checks a manifest, and returns its files, whose content comes from open too.
func ReadManifest(hash string, open Opener) (tree.Files, error) {
	content, err := open(hash)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, maxManifest+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxManifest {
		return nil, fmt.Errorf("the list of files is past the manifest limit of %d MiB", maxManifest>>20)
	}
	var manifest pb.Manifest
	if err := proto.Unmarshal(data, &manifest); err != nil {
		return nil, fmt.Errorf("manifest: %w", err)
	}
	if manifest.Version != manifestVersion {
		return nil, fmt.Errorf("the manifest has version %d, and this program reads version %d: upgrade it", manifest.Version, manifestVersion)
	}
	if max(len(manifest.Files), len(manifest.Ignored)) > tree.MaxFiles {
		return nil, fmt.Errorf("the tree is past the limit of %d files in a tree", tree.MaxFiles)
	}
	files := make([]tree.File, len(manifest.Files))
	for i, entry := range manifest.Files {
		if !fs.ValidPath(entry.Path) || entry.Path == "." || i > 0 && entry.Path <= files[i-1].Path {
			return nil, fmt.Errorf("manifest: the path %.200q is invalid, repeated or out of order", entry.Path)
		}
		if files[i], err = fileOf(entry, open); err != nil {
			return nil, err
		}
	}
	outline, err := outlineOf(&manifest)
	if err != nil {
		return nil, err
	}
	return tree.WithIgnored(tree.WithOutline(tree.FromList(files), outline), manifest.Ignored), nil
}

// All lists the files that ReadManifest has returned, which cannot fail.
func All(manifest tree.Files) []tree.File {
	files, _ := manifest.Under("")
	return files
}

func fileOf(entry *pb.ManifestFile, open Opener) (tree.File, error) {
	hash := entry.Hash
	if !blob.IsHash(hash) || entry.Size < 0 || entry.Size > blob.MaxSize {
		return tree.File{}, fmt.Errorf("manifest: %.200q has an invalid hash or size", entry.Path)
	}
	if entry.Withheld != "" {
		why := errors.New(entry.Withheld)
		return tree.File{Path: entry.Path, Origin: entry.Origin, Hash: hash, Withheld: why, Open: func() (io.ReadCloser, error) { return nil, why }}, nil
	}
	return tree.File{
		Path: entry.Path, Origin: entry.Origin, Size: entry.Size, Mode: fs.FileMode(entry.Mode).Perm(), Hash: hash,
		Open: func() (io.ReadCloser, error) { return open(hash) },
	}, nil
}

// Unpack returns the tree of a revision, and all its files.
func Unpack(snapshot *pb.Snapshot, open Opener) (*tree.Tree, []tree.File, error) {
	states, err := ReadManifest(snapshot.GetStates(), open)
	if err != nil {
		return nil, nil, err
	}
	pillar, err := ReadManifest(snapshot.GetPillar(), open)
	if err != nil {
		return nil, nil, err
	}
	t := &tree.Tree{States: states, Pillar: pillar}
	all := slices.Concat(All(states), All(pillar))
	single := func(entry *pb.ManifestFile) (*tree.File, error) {
		if entry == nil {
			return nil, nil
		}
		file, err := fileOf(entry, open)
		all = append(all, file)
		return &file, err
	}
	if t.PillarData, err = single(snapshot.GetPillarData()); err != nil {
		return nil, nil, err
	}
	if t.TopYAML, err = single(snapshot.GetTopYaml()); err != nil {
		return nil, nil, err
	}
	return t, all, nil
}
