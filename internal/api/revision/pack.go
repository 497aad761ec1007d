// Package revision turns a tree into manifests and blobs, and back.
package revision

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/base/keyscan"
	"kmaster/internal/salt/top"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
)

const (
	manifestVersion = 1
	maxManifest     = 64 << 20
)

// Packed is a tree that is ready to upload.
type Packed struct {
	Snapshot *pb.Snapshot
	Blobs    map[string]tree.File // by hash, manifests included
	folder   string
	tree     *tree.Tree
	secrets  []secret
	head     bytes.Buffer // the start of the file that was last hashed
}

// Pack hashes every file of a tree.
func Pack(t *tree.Tree) (*Packed, error) {
	states, err := t.States.Under("")
	if err != nil {
		return nil, err
	}
	var pillar []tree.File
	if t.Pillar != nil {
		if pillar, err = t.Pillar.Under(""); err != nil {
			return nil, err
		}
	}
	if len(states)+len(pillar) > tree.MaxFiles {
		return nil, fmt.Errorf("the tree is past the limit of %d files in a tree", tree.MaxFiles)
	}
	p := &Packed{Snapshot: &pb.Snapshot{}, Blobs: map[string]tree.File{}, tree: t}
	// A fault in the settings fails each node of a job. But an earlier master would not see two top files as one.
	settings, settingsErr := top.ReadSettings(t, nil)
	if _, err := t.States.File(tree.TopName); err == nil && t.TopYAML != nil && settingsErr != nil {
		return nil, settingsErr
	}
	Mark(p.Snapshot, settings)
	p.folder = commonFolder(slices.Concat(states, pillar), t.PillarData, t.TopYAML)
	described, err := describe(t.States)
	if err != nil {
		return nil, err
	}
	var inStates, inPillar []*pb.ManifestFile
	if p.Snapshot.States, inStates, err = p.addManifest(states, p.addState, described); err != nil {
		return nil, err
	}
	if p.Snapshot.Pillar, inPillar, err = p.addManifest(pillar, p.addFile, &pb.Manifest{Version: manifestVersion}); err != nil {
		return nil, err
	}
	if p.Snapshot.PillarData, err = p.addFile(t.PillarData); err != nil {
		return nil, err
	}
	if p.Snapshot.TopYaml, err = p.addFile(t.TopYAML); err != nil {
		return nil, err
	}
	p.Snapshot.Content = contentOf(inStates, inPillar, []*pb.ManifestFile{p.Snapshot.PillarData, p.Snapshot.TopYaml})
	return p, nil
}

// commonFolder returns the folder that holds all parts of a tree, with a final slash, or "". Leaving it out of origins
// gives a tree the same ID and the same messages wherever it is checked out.
func commonFolder(files []tree.File, singles ...*tree.File) string {
	var parts []string
	for _, file := range files {
		parts = append(parts, strings.TrimSuffix(file.Origin, "/"+file.Path))
	}
	for _, file := range singles {
		if file != nil {
			parts = append(parts, file.Origin)
		}
	}
	if len(parts) == 0 {
		return ""
	}
	folder, _ := path.Split(parts[0])
	for _, part := range parts {
		for !strings.HasPrefix(part, folder) {
			folder, _ = path.Split(strings.TrimSuffix(folder, "/"))
		}
	}
	return folder
}

func (p *Packed) addManifest(files []tree.File, add func(*tree.File) (*pb.ManifestFile, error), manifest *pb.Manifest) (string, []*pb.ManifestFile, error) {
	for _, file := range files {
		entry, err := add(&file)
		if err != nil {
			return "", nil, err
		}
		manifest.Files = append(manifest.Files, entry)
	}
	data, err := proto.Marshal(manifest)
	if err != nil {
		return "", nil, err
	}
	hash := blob.Sum(data)
	p.Blobs[hash] = tree.File{Origin: "the manifest", Size: int64(len(data)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(data)), nil
	}}
	return hash, manifest.Files, nil
}

// addState looks for secrets in the same bytes that it hashes.
func (p *Packed) addState(file *tree.File) (*pb.ManifestFile, error) {
	entry, err := p.addFile(file)
	if found := keyscan.Find(file.Path, p.head.Bytes()); found.What != "" {
		p.secrets = append(p.secrets, secret{found, *file})
	}
	return entry, err
}

func (p *Packed) addFile(file *tree.File) (*pb.ManifestFile, error) {
	if file == nil {
		return nil, nil
	}
	if !utf8.ValidString(file.Path) || !utf8.ValidString(file.Origin) {
		return nil, fmt.Errorf("the file name %q is not UTF-8", file.Origin)
	}
	if file.Size > blob.MaxSize {
		return nil, fmt.Errorf("%s is past the file size limit of %d GiB", file.Origin, blob.MaxSize>>30)
	}
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	sum := sha256.New()
	p.head.Reset()
	p.head.Grow(int(min(file.Size, keyscan.Limit)) + bytes.MinRead)
	size, err := p.head.ReadFrom(io.LimitReader(content, keyscan.Limit))
	sum.Write(p.head.Bytes())
	if err == nil && size == keyscan.Limit {
		var rest int64
		rest, err = io.Copy(sum, content)
		size += rest
	}
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", file.Origin, err)
	}
	hash := hex.EncodeToString(sum.Sum(nil))
	p.Blobs[hash] = *file
	return &pb.ManifestFile{
		Path: file.Path, Origin: strings.TrimPrefix(file.Origin, p.folder), Hash: hash, Size: size, Mode: uint32(file.Mode.Perm()),
	}, nil
}

// ID returns the ID of the revision that has this content.
func ID(snapshot *pb.Snapshot) (string, error) {
	data, err := proto.MarshalOptions{Deterministic: true}.Marshal(snapshot)
	return blob.Sum(data), err
}
