package archive

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"kmaster/internal/base/durable"
	"kmaster/internal/salt/value"
	"kmaster/minion/kit/source"
	"kmaster/minion/store"
)

// listing is an archive's members. It is cached, so that a run with nothing to do neither downloads nor decompresses.
// It is stored with gob because names need not be UTF-8.
type listing struct {
	Checksum string
	Members  []member
}

// listingFile names the format's version in its folder, so no release reads or replaces another's.
func (x *extraction) listingFile() string {
	return x.env.DataDir.Path(store.ArchiveListings, fmt.Sprintf("%x", sha256.Sum256([]byte(value.Str(x.Source)))))
}

// cachedListing returns the zero listing if there is none that can be read.
func (x *extraction) cachedListing() listing {
	var cached listing
	data, err := os.ReadFile(x.listingFile())
	if err != nil || x.env.DataDir == "" || gob.NewDecoder(bytes.NewReader(data)).Decode(&cached) != nil {
		return listing{}
	}
	return cached
}

// isUnverifiedDownload reports whether only downloading the archive could tell if it has changed.
func (x *extraction) isUnverifiedDownload() bool {
	url, _ := value.AsString(x.Source)
	return x.SkipVerify && !x.ETag && strings.HasPrefix(url, "http")
}

// locate finds the source, and makes the listing that of the archive as it is now.
func (x *extraction) locate(ctx context.Context) error {
	found, err := x.Find(ctx, x.env)
	if err != nil {
		return err
	}
	x.found = &found
	checksum, err := found.Checksum()
	if err != nil || checksum == x.listing.Checksum {
		return err
	}
	found, err = found.Fetched(x.env)
	if err != nil {
		return err
	}
	members, err := scan(ctx, found.Content, string(x.env.DataDir), io.Discard)
	if err != nil {
		return fmt.Errorf("cannot read %s as a tar or zip archive: %w", source.WithoutCredentials(found.URL), err)
	}
	x.listing = (listing{checksum, members})
	if x.env.DataDir == "" {
		return nil
	}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(x.listing); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(x.listingFile()), 0o700); err != nil {
		return err
	}
	return durable.WriteFile(x.listingFile(), encoded.Bytes(), 0o600)
}
