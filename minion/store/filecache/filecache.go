// Package filecache gives a job its state files from a local cache, and fetches what the cache lacks.
package filecache

import (
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	"kmaster/internal/base/durable"
	"kmaster/internal/salt/tree"
)

// spare is how much of earlier revisions is kept, for going back to one.
const spare = 256 << 20

// Fetch stores the given blobs of a revision in the cache, in one round trip.
type Fetch func(hashes []string) error

// Revision is the state files of one job.
type Revision struct {
	tree.Files
	blobs  *blob.Store
	fetch  Fetch
	inUse  map[string]bool
	pinned func() []string

	mu      sync.Mutex
	fetched bool
}

// Load reads a manifest and makes sure of its small files. That takes two round trips at most, and none if all are cached.
// The files of the pinned manifests are trimmed only if the disk is full.
func Load(blobs *blob.Store, manifest string, fetch Fetch, pinned func() []string) (*Revision, error) {
	r := &Revision{blobs: blobs, fetch: fetch, pinned: pinned, inUse: map[string]bool{manifest: true}}
	files, err := revision.ReadManifest(manifest, r.open)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, file := range revision.All(files) {
		if !r.inUse[file.Hash] && file.Size <= revision.SmallFile && file.Withheld == nil {
			if size, ok := blobs.Size(file.Hash); !ok || size != file.Size {
				missing = append(missing, file.Hash)
			}
		}
		r.inUse[file.Hash] = true
	}
	r.Files = files
	if len(missing) > 0 {
		if err := r.get(missing); err != nil {
			return nil, errors.Join(err, r.Trim())
		}
	}
	return r, nil
}

// Ignored lists what git ignored when the revision was uploaded.
func (r *Revision) Ignored() []string { return tree.Ignored(r.Files) }

// Outline gives tree.OutlineOf the outline of the files.
func (r *Revision) Outline(dir string) (tree.Outline, error) { return tree.OutlineOf(r.Files, dir) }

func (r *Revision) get(hashes []string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fetched = true
	err := r.fetch(slices.Clone(hashes))
	// On a full disk earlier revisions are deleted, and then the pinned ones: a node that cannot hold two must still take an apply.
	for _, pinned := range []func() []string{r.pinned, func() []string { return nil }} {
		if durable.IsFull(err) && r.trim(pinned(), 0) == nil {
			hashes = slices.DeleteFunc(hashes, r.blobs.Intact)
			err = r.fetch(slices.Clone(hashes))
		}
	}
	return err
}

// open verifies a blob before its reader sees a byte, so that a damaged one can still be replaced.
func (r *Revision) open(hash string) (io.ReadCloser, error) {
	if !r.blobs.Intact(hash) {
		if err := r.get([]string{hash}); err != nil {
			return nil, err
		}
	}
	return r.blobs.OpenUnverified(hash)
}

// Trim bounds the cache, if this job made it grow.
func (r *Revision) Trim() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.fetched {
		return nil
	}
	return r.trim(r.pinned(), spare)
}

func (r *Revision) trim(pinned []string, spare int64) error {
	keep := maps.Clone(r.inUse)
	for _, manifest := range pinned {
		keep[manifest] = true
		if files, err := revision.ReadManifest(manifest, r.blobs.Open); err == nil { // without it, its files are of no use
			for _, file := range revision.All(files) {
				keep[file.Hash] = true
			}
		}
	}
	return r.blobs.Trim(keep, spare)
}
