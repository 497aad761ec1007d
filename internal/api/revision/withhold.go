package revision

import (
	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/salt/tree"
	pb "kmaster/proto/kmaster/v1"
)

// SmallFile is the size up to which a minion fetches files together before a job starts; larger ones only if it needs them.
const SmallFile = 256 << 10

// WithheldHash returns the hash that a node's manifest gives a file which the node may not have.
func WithheldHash(path string) string { return blob.Sum([]byte("withheld " + path)) }

// Withhold returns the manifest of states for a node that may not have some of them, with the reasons by path. Such a file
// is listed as a large one, so that a minion of any release asks for it only when a state names it, and is then told why not.
func Withhold(states tree.Files, reasons map[string]string) ([]byte, error) {
	files, err := states.Under("")
	if err != nil {
		return nil, err
	}
	manifest, err := describe(states)
	if err != nil {
		return nil, err
	}
	manifest.Files = make([]*pb.ManifestFile, len(files))
	for i, file := range files {
		entry := &pb.ManifestFile{Path: file.Path, Origin: file.Origin, Hash: file.Hash, Size: file.Size, Mode: uint32(file.Mode)}
		entry.Withheld = reasons[file.Path]
		if entry.Withheld != "" {
			entry.Hash, entry.Size = WithheldHash(file.Path), SmallFile+1
		}
		manifest.Files[i] = entry
	}
	return proto.MarshalOptions{Deterministic: true}.Marshal(manifest)
}
