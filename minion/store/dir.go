package store

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"kmaster/internal/base/datadir"
	"kmaster/internal/base/durable"
)

// Dir is the path of a data folder. It is empty in a preview, which keeps nothing.
type Dir string

// DefaultDir is the data folder unless --data-dir names another.
const DefaultDir Dir = "/var/lib/kminion"

// Path returns the path of an entry, or of a name below it. For an entry that each --root has for itself, use ForRoot.
func (d Dir) Path(e Entry, below ...string) string { return d.join(layout[e].Name, below) }

func (d Dir) join(name string, below []string) string {
	return filepath.Join(append(append(make([]string, 0, 4), string(d), name), below...)...)
}

// Open makes the folder if it is missing, and takes DaemonLock. It refuses a folder of another program or a later release.
func (d Dir) Open() (io.Closer, error) { return datadir.Open(string(d), program, Format.Version()) }

// Check refuses what Open would, but changes and locks nothing.
func (d Dir) Check() error { return datadir.Check(string(d), program, Format.Version()) }

// Make makes the folder, durably, if it is missing.
func (d Dir) Make() error { return durable.MkdirAll(string(d), 0o700) }

// MakeFolder makes an entry that is a folder, durably, and returns its path.
func (d Dir) MakeFolder(e Entry) (string, error) { return datadir.Sub(string(d), layout[e].Name) }

// Lock makes the folder if it is missing, and waits for RollbackLock, RepairLock or RunLock.
func (d Dir) Lock(ctx context.Context, lock Entry) (io.Closer, error) {
	if err := d.Make(); err != nil {
		return nil, err
	}
	return durable.Lock(ctx, d.Path(lock))
}

// LockFolder locks a folder outside the data folder, such as that of etcd's snapshots, which processes with different
// data folders may share. Take no other lock while holding it.
func LockFolder(ctx context.Context, folder string) (io.Closer, error) {
	return durable.Lock(ctx, filepath.Join(folder, ".lock"))
}

// RootDir is a data folder as the runs under one --root use it.
type RootDir struct {
	Dir    Dir // absolute
	suffix string
}

// ForRoot returns the folder for the runs under a root, which is "" for the machine itself. Were the journal shared,
// a staged run would clear the machine's pending reactions without running them.
func (d Dir) ForRoot(root string) (RootDir, error) {
	dir, err := filepath.Abs(string(d))
	if err != nil || root == "" {
		return RootDir{Dir: Dir(dir)}, err
	}
	root, err = filepath.Abs(root)
	return RootDir{Dir(dir), fmt.Sprintf("-%.8x", sha256.Sum256([]byte(root)))}, err
}

// Path returns the absolute path of an entry, or of a name below it.
func (r RootDir) Path(e Entry, below ...string) string {
	name := layout[e].Name
	if layout[e].PerRoot && r.suffix != "" {
		name = withSuffix(name, r.suffix)
	}
	return r.Dir.join(name, below)
}

// withSuffix puts a suffix before the extension.
func withSuffix(name, suffix string) string {
	extension := filepath.Ext(name)
	return strings.TrimSuffix(name, extension) + suffix + extension
}
