// Package backup writes a cluster as one archive, and reads one back. The archive is not encrypted here.
//
// It is a line with its version, and then a tar file: seal.key, state, blobs/HASH, results/HASH and summary.
package backup

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/blob"
	"kmaster/internal/api/revision"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/fsm"
)

const (
	version    = 1
	headFormat = "kmaster-backup %d\n"

	sealEntry    = "seal.key"
	stateEntry   = "state"
	blobsEntry   = "blobs"
	packsEntry   = "results"
	summaryEntry = "summary"
)

// Files is a store of blobs, and the way to bring it those that only other masters have.
type Files struct {
	*blob.Store
	Fetch func(ctx context.Context, hashes []string) error
}

// Source is a master to back up.
type Source struct {
	State *fsm.State
	// SealKey returns the content of seal.key as it is while a function runs.
	SealKey      func(while func()) []byte
	Blobs, Packs Files
	AllowMissing bool
}

type writer struct {
	Source
	tar     *tar.Writer
	taken   time.Time
	summary *pb.BackupSummary
}

// Write streams the state as it is now, and the files that it refers to, whatever is pruned meanwhile.
func (s Source) Write(ctx context.Context, out io.Writer) (*pb.BackupSummary, error) {
	defer s.Blobs.Pin()()
	defer s.Packs.Pin()()
	var image *fsm.Image
	sealKey := s.SealKey(func() { image = s.State.Image() })
	w := &writer{Source: s, tar: tar.NewWriter(out), taken: time.Now(), summary: &pb.BackupSummary{
		Nodes: int64(image.Nodes), Revisions: int64(len(image.Revisions)), Jobs: int64(image.Jobs),
	}}
	blobs, err := w.blobsOf(ctx, image.Revisions)
	if err != nil {
		return nil, err
	}
	if _, err := fmt.Fprintf(out, headFormat, version); err != nil {
		return nil, err
	}
	if err := w.addBytes(sealEntry, sealKey); err != nil {
		return nil, err
	}
	if err := w.addState(image); err != nil {
		return nil, err
	}
	if err := w.addFiles(ctx, blobsEntry, s.Blobs, blobs); err != nil {
		return nil, err
	}
	if err := w.addFiles(ctx, packsEntry, s.Packs, image.Packs); err != nil {
		return nil, err
	}
	summary, err := proto.Marshal(w.summary)
	if err != nil {
		return nil, err
	}
	return w.summary, errors.Join(w.addBytes(summaryEntry, summary), w.tar.Close())
}

func (w *writer) blobsOf(ctx context.Context, revisions []*pb.Revision) ([]string, error) {
	blobs := map[string]bool{}
	for _, r := range revisions {
		hashes, err := revision.Hashes(r.Snapshot, func(hash string) (io.ReadCloser, error) {
			if err := w.Blobs.obtain(ctx, hash); err != nil {
				return nil, err
			}
			return w.Blobs.Open(hash)
		})
		if err != nil && !w.AllowMissing {
			return nil, missing(fmt.Sprintf("a manifest of the revision %.12s", r.Id), err)
		}
		for _, hash := range hashes {
			blobs[hash] = true
		}
	}
	return slices.Sorted(maps.Keys(blobs)), nil
}

// obtain verifies a file before it is sent, since one that fails halfway could be neither replaced nor left out.
func (f Files) obtain(ctx context.Context, hash string) error {
	if f.Intact(hash) {
		return nil
	}
	return f.Fetch(ctx, []string{hash})
}

// missing keeps only the text of its cause: asking again will not help.
func missing(what string, cause error) error {
	return fmt.Errorf("%s is damaged or missing, and no other master supplied it (%s): pass --allow-missing to back up the rest", what, cause.Error())
}

func (w *writer) begin(name string, size int64) error {
	return w.tar.WriteHeader(&tar.Header{Name: name, Size: size, Mode: 0o600, ModTime: w.taken.Truncate(time.Second)})
}

func (w *writer) addBytes(name string, data []byte) error {
	if err := w.begin(name, int64(len(data))); err != nil {
		return err
	}
	_, err := w.tar.Write(data)
	return err
}

type counter int64

func (c *counter) Write(data []byte) (int, error) {
	*c += counter(len(data))
	return len(data), nil
}

// addState encodes the state twice, because tar wants the size first and the disk may have no room for a copy.
func (w *writer) addState(image *fsm.Image) error {
	var size counter
	if err := image.Write(&size); err != nil {
		return err
	}
	if err := w.begin(stateEntry, int64(size)); err != nil {
		return err
	}
	return image.Write(w.tar)
}

func (w *writer) addFiles(ctx context.Context, folder string, files Files, hashes []string) error {
	_ = files.Fetch(ctx, slices.Clone(hashes)) // in bulk; what is still lacking is dealt with one by one
	for _, hash := range hashes {
		name := path.Join(folder, hash)
		switch err := files.obtain(ctx, hash); {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil && w.AllowMissing:
			w.summary.Missing++
		case err != nil:
			return missing(name, err)
		default:
			if err := w.addFile(name, files, hash); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *writer) addFile(name string, files Files, hash string) error {
	content, err := files.Open(hash)
	if err != nil {
		return err
	}
	defer content.Close()
	size, _ := files.Size(hash)
	if err := w.begin(name, size); err != nil {
		return err
	}
	w.summary.Files++
	_, err = io.Copy(w.tar, content)
	return err
}
