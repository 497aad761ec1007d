// Package blob keeps and moves content by its SHA-256, and verifies it whenever it is stored or read.
package blob

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"kmaster/internal/base/durable"
	"kmaster/internal/salt/tree"
)

// MaxSize bounds one blob.
const MaxSize = tree.MaxFileSize

var (
	// ErrInvalid marks a hash or content that a store refuses.
	ErrInvalid = errors.New("invalid blob")
	// ErrDamaged marks a stored blob that no longer matches its hash. The store has dropped it.
	ErrDamaged = errors.New("its stored copy was damaged")
)

// Sum returns the hash of data.
func Sum(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// IsHash reports whether text is a lowercase hex SHA-256.
func IsHash(text string) bool {
	return len(text) == 2*sha256.Size && strings.Trim(text, "0123456789abcdef") == ""
}

// Durability says whether a store's blobs must survive a power cut.
type Durability bool

// A cache can do without syncing, since a torn blob fails verification and is fetched again.
const (
	Durable Durability = true
	Cache   Durability = false
)

// Store is a folder of blobs, owned by one process. It is safe for concurrent use.
type Store struct {
	dir, incoming string
	durability    Durability
	leases        *leases
	verified      verified
}

// Open makes the folder if need be, and clears away what an interrupted transfer left.
func Open(dir string, durability Durability) (*Store, error) {
	s := &Store{dir: dir, incoming: filepath.Join(dir, ".incoming"), durability: durability, leases: newLeases()}
	if err := os.RemoveAll(s.incoming); err != nil {
		return nil, err
	}
	return s, durable.Explain(dir, os.MkdirAll(s.incoming, 0o700))
}

func (s *Store) path(hash string) (string, error) {
	if !IsHash(hash) {
		return "", fmt.Errorf("%w: %.80q is not a SHA-256", ErrInvalid, hash)
	}
	return filepath.Join(s.dir, hash), nil
}

// Size returns the size of a blob, and whether the store has it. If so, no sweep deletes it for a while.
func (s *Store) Size(hash string) (int64, bool) {
	path, err := s.path(hash)
	if err != nil {
		return 0, false
	}
	s.leases.renew(hash)
	info, err := os.Stat(path)
	if err != nil {
		return 0, false
	}
	return info.Size(), true
}

// Put stores data and returns its hash.
func (s *Store) Put(data []byte) (string, error) {
	hash, group := Sum(data), &group{store: s}
	if err := group.add(hash, bytes.NewReader(data)); err != nil {
		return "", err
	}
	return hash, group.commit()
}

// PutAll stores the blobs that each hands to put, with few syncs. Those that were whole are kept even if each fails.
func (s *Store) PutAll(each func(put func(hash string, content io.Reader) error) error) error {
	defer s.Pin()()
	group := &group{store: s}
	err := each(func(hash string, content io.Reader) error {
		if s.durability == Durable {
			content = headroom{content, s.dir}
		}
		return group.add(hash, content)
	})
	return cmp.Or(err, group.commit())
}

// Open reads a blob. If it is damaged, the reader fails with ErrDamaged before it yields the last bytes.
func (s *Store) Open(hash string) (io.ReadCloser, error) {
	file, err := s.OpenUnverified(hash)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, err
	}
	return &verifier{store: s, file: file, left: info.Size(), want: hash, sum: sha256.New()}, nil
}

// Intact reads a blob through, and reports whether it is there and undamaged.
func (s *Store) Intact(hash string) bool {
	content, err := s.Open(hash)
	if err != nil {
		return false
	}
	defer content.Close()
	_, err = io.Copy(io.Discard, content)
	return err == nil
}

// OpenUnverified opens a blob for a caller that has verified it, or verifies the part that it reads.
func (s *Store) OpenUnverified(hash string) (*os.File, error) {
	path, err := s.path(hash)
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

type verifier struct {
	store *Store
	file  *os.File
	left  int64
	want  string
	sum   hash.Hash
}

func (v *verifier) Read(into []byte) (int, error) {
	n, err := v.file.Read(into)
	v.sum.Write(into[:n])
	v.left -= int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		v.store.verified.forgetAll()
		return n, err
	}
	if (v.left <= 0 || errors.Is(err, io.EOF)) && hex.EncodeToString(v.sum.Sum(nil)) != v.want {
		v.discard()
		return 0, fmt.Errorf("blob %.12s: %w", v.want, ErrDamaged)
	}
	return n, err
}

// discard leaves alone a whole copy that has taken the place of the damaged one meanwhile.
func (v *verifier) discard() {
	v.store.verified.forgetAll()
	read, _ := v.file.Stat()
	if named, err := os.Stat(v.file.Name()); err == nil && os.SameFile(read, named) {
		_ = os.Remove(v.file.Name()) // if it stays, the next read refuses it too
	}
}

func (v *verifier) Close() error { return v.file.Close() }

// Trim removes the oldest blobs that are not in use, until those that remain take at most spare bytes.
func (s *Store) Trim(inUse map[string]bool, spare int64) error {
	entries, err := os.ReadDir(s.dir)
	if err != nil {
		return err
	}
	var unused []fs.FileInfo
	for _, entry := range entries {
		if IsHash(entry.Name()) && !inUse[entry.Name()] {
			if info, err := entry.Info(); err == nil {
				unused = append(unused, info)
			}
		}
	}
	return TrimOldest(s.dir, unused, spare)
}

// TrimOldest removes the oldest of some files of a folder, until the rest of them take at most spare bytes.
func TrimOldest(dir string, unused []fs.FileInfo, spare int64) error {
	slices.SortFunc(unused, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	const diskBlock = 4096
	for _, info := range unused {
		spare -= max(info.Size(), diskBlock)
		if spare < 0 {
			if err := os.Remove(filepath.Join(dir, info.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}
