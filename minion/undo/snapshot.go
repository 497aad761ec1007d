package undo

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"kmaster/minion/host"
)

// quotedPath is a path in a record. JSON alone would spoil one that is not UTF-8.
type quotedPath string

// MarshalText implements encoding.TextMarshaler.
func (n quotedPath) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(n)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *quotedPath) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(string(text))
	*n = quotedPath(plain)
	return err
}

// snapshot is what is at a real path at one moment.
type snapshot struct {
	Path     quotedPath      `json:"path"`
	Shown    string          `json:"shown,omitempty"` // the path, as a report may show it
	Exists   bool            `json:"exists,omitempty"`
	Mode     fs.FileMode     `json:"mode,omitempty"`
	Owner    host.Owner      `json:"owner,omitzero"`
	Modified int64           `json:"modified,omitempty"`
	Extended []host.Extended `json:"extended,omitempty"`
	Target   quotedPath      `json:"target,omitempty"`
	Links    uint64          `json:"links,omitempty"`

	Whole  bool   `json:"whole,omitempty"` // the job replaces it, rather than only set its attributes
	Timed  bool   `json:"timed,omitempty"` // the job sets its times
	Digest string `json:"digest,omitempty"`
	Offset int64  `json:"offset,omitempty"` // of its bytes in the content file
	Size   int64  `json:"size,omitempty"`

	info fs.FileInfo
}

func (i *snapshot) isDir() bool  { return i.Exists && i.Mode.IsDir() }
func (i *snapshot) isFile() bool { return i.Exists && i.Mode.IsRegular() }
func (i *snapshot) isLink() bool { return i.Exists && i.Mode&fs.ModeSymlink != 0 }

func (i *snapshot) isSpecial() bool { return i.Exists && !i.isDir() && !i.isFile() && !i.isLink() }

func (i *snapshot) modified() time.Time { return time.Unix(0, i.Modified) }

// snapshotOf describes a path, without its content. What can only be reached through a link is another path, and so absent.
func snapshotOf(at quotedPath) (*snapshot, error) {
	found, dir := &snapshot{Path: at}, path.Dir(string(at))
	info, err := os.Lstat(string(at))
	if host.IsMissing(err) || errors.Is(err, syscall.ELOOP) {
		return found, nil
	}
	if resolved, linkErr := filepath.EvalSymlinks(dir); linkErr == nil && resolved != dir {
		return found, nil
	}
	if err != nil {
		return nil, err
	}
	raw := info.Sys().(*syscall.Stat_t)
	found.Exists, found.Mode, found.Modified, found.info = true, info.Mode(), info.ModTime().UnixNano(), info
	found.Owner, found.Links = host.Owner{UID: int(raw.Uid), GID: int(raw.Gid)}, uint64(raw.Nlink) //nolint:unconvert // not on every system
	if found.isLink() {
		target, err := os.Readlink(string(at))
		found.Target = quotedPath(target)
		return found, err
	}
	found.Extended, err = host.ReadExtended(string(at))
	return found, err
}

// copyTo streams a regular file to w, and notes its size and digest.
func (i *snapshot) copyTo(w io.Writer) error {
	file, err := os.OpenFile(string(i.Path), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !os.SameFile(opened, i.info) {
		return fmt.Errorf("%s was replaced while it was being read", i.Path)
	}
	sum := sha256.New()
	i.Size, err = io.Copy(io.MultiWriter(w, sum), io.LimitReader(file, i.info.Size()))
	i.Digest = hex.EncodeToString(sum.Sum(nil))
	return err
}

// snapshotAgain describes the path of an original as it is now, with a digest if the job replaced it.
func snapshotAgain(original *snapshot) (*snapshot, error) {
	now, err := snapshotOf(original.Path)
	if err == nil && original.Whole && now.isFile() {
		err = now.copyTo(io.Discard)
	}
	return now, err
}

// contentID identifies what a file or link holds, wherever it is. It is empty for anything else.
func (i *snapshot) contentID() string {
	if i.isLink() {
		return linkContentID(string(i.Target))
	}
	return i.Digest
}

func linkContentID(target string) string { return "-> " + strconv.Quote(target) }

func (i *snapshot) sameKind(other *snapshot) bool {
	return i.Exists == other.Exists && i.Mode.Type() == other.Mode.Type()
}

func (i *snapshot) sameContent(other *snapshot) bool {
	return i.sameKind(other) && i.contentID() == other.contentID()
}

func (i *snapshot) same(other *snapshot) bool {
	return i.sameContent(other) && i.Mode == other.Mode && i.Owner == other.Owner
}
