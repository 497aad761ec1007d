package archive

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"kmaster/minion/host"
	"kmaster/minion/kit/files"
	"kmaster/minion/store"
)

// originsFile says, for each top-level name in the target, the checksum of the archive that it came from. While that
// matches, source_hash_update leaves files alone that were edited since. Several archives may share a target.
func (x *extraction) originsFile() string {
	dataDir := x.env.DataDir
	if x.env.Host.Staged() {
		dataDir = store.DefaultDir
	}
	return dataDir.Path(store.Unpacked, fmt.Sprintf("%x", sha256.Sum256([]byte(x.target))))
}

func (x *extraction) readOrigins() (map[string]string, error) {
	text, err := x.env.Host.ReadFile(x.originsFile())
	if err != nil && !host.IsMissing(err) {
		return nil, err
	}
	origins := map[string]string{}
	for line := range strings.Lines(text) {
		var top, checksum string
		if _, err := fmt.Sscanf(line, "%q %q", &top, &checksum); err != nil {
			return nil, fmt.Errorf("%s is damaged; remove it to unpack the archive again: %w", x.originsFile(), err)
		}
		origins[top] = checksum
	}
	return origins, nil
}

// recordOrigins is a file step, so that the record is written only with the files.
func (x *extraction) recordOrigins() error {
	origins, err := x.readOrigins()
	if err != nil {
		return err
	}
	for _, top := range x.tops {
		origins[top] = x.listing.Checksum
	}
	var text strings.Builder
	for _, top := range slices.Sorted(maps.Keys(origins)) {
		fmt.Fprintln(&text, strconv.Quote(top), strconv.Quote(origins[top]))
	}
	spec := files.Spec{Path: x.originsFile(), MakeDirs: true, HideDiff: true, Mode: files.Mode(0o600), DirMode: files.Mode(0o755)}
	_, err = files.Put(x.env, spec, host.Text(text.String()))
	return err
}
