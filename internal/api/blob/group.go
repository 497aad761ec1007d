package blob

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"kmaster/internal/base/durable"
)

// Files that are synced at the same time share the file system's journal commits.
const groupSize = 64

// group stores several blobs with one round of syncing. A blob gets its name only once its content is on disk.
type group struct {
	store   *Store
	pending []incoming
}

type incoming struct {
	file *os.File
	path string
}

func (g *group) add(hash string, content io.Reader) error {
	path, err := g.store.path(hash)
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(g.store.incoming, "")
	if err != nil {
		return durable.Explain(g.store.dir, err)
	}
	if err := copyVerified(file, content, hash); err != nil {
		file.Close()
		os.Remove(file.Name())
		return durable.Explain(g.store.dir, err)
	}
	g.store.leases.renew(hash)
	g.pending = append(g.pending, incoming{file, path})
	if len(g.pending) == groupSize {
		return g.commit()
	}
	return nil
}

func copyVerified(file io.Writer, content io.Reader, hash string) error {
	sum := sha256.New()
	size, err := io.Copy(io.MultiWriter(file, sum), io.LimitReader(content, MaxSize+1))
	switch {
	case err != nil:
		return err
	case size > MaxSize:
		return fmt.Errorf("%w: it is past the file size limit of %d GiB", ErrInvalid, MaxSize>>30)
	case hex.EncodeToString(sum.Sum(nil)) != hash:
		return fmt.Errorf("%w: the content does not have the hash %.12s; did a file change while it was being sent?", ErrInvalid, hash)
	}
	return nil
}

func (g *group) commit() error {
	errs := make([]error, len(g.pending))
	var running sync.WaitGroup
	for i, blob := range g.pending {
		running.Go(func() { errs[i] = blob.publish(g.store.durability) })
	}
	running.Wait()
	g.pending = nil
	if err := errors.Join(errs...); err != nil || g.store.durability == Cache {
		return durable.Explain(g.store.dir, err)
	}
	return durable.SyncDir(g.store.dir)
}

func (b incoming) publish(durability Durability) error {
	var err error
	if durability == Durable {
		err = b.file.Sync()
	}
	if err = errors.Join(err, b.file.Close()); err == nil {
		err = os.Rename(b.file.Name(), b.path)
	}
	if err != nil {
		os.Remove(b.file.Name())
	}
	return err
}
