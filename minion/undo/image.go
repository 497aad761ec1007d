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

// name is a path in a record. JSON alone would spoil one that is not UTF-8.
type name string

// MarshalText implements encoding.TextMarshaler.
func (n name) MarshalText() ([]byte, error) { return strconv.AppendQuote(nil, string(n)), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *name) UnmarshalText(text []byte) error {
	plain, err := strconv.Unquote(string(text))
	*n = name(plain)
	return err
}

// image is what is at a real path at one moment.
type image struct {
	Path     name            `json:"path"`
	Shown    string          `json:"shown,omitempty"` // the path, as a report may show it
	Exists   bool            `json:"exists,omitempty"`
	Mode     fs.FileMode     `json:"mode,omitempty"`
	Owner    host.Owner      `json:"owner,omitzero"`
	Modified int64           `json:"modified,omitempty"`
	Extended []host.Extended `json:"extended,omitempty"`
	Target   name            `json:"target,omitempty"`
	Links    uint64          `json:"links,omitempty"`

	Whole  bool   `json:"whole,omitempty"` // the job replaces it, rather than only set its attributes
	Timed  bool   `json:"timed,omitempty"` // the job sets its times
	Digest string `json:"digest,omitempty"`
	Offset int64  `json:"offset,omitempty"` // of its bytes in the content file
	Size   int64  `json:"size,omitempty"`

	info fs.FileInfo
}

func (i *image) isDir() bool  { return i.Exists && i.Mode.IsDir() }
func (i *image) isFile() bool { return i.Exists && i.Mode.IsRegular() }
func (i *image) isLink() bool { return i.Exists && i.Mode&fs.ModeSymlink != 0 }

func (i *image) isSpecial() bool { return i.Exists && !i.isDir() && !i.isFile() && !i.isLink() }

func (i *image) modified() time.Time { return time.Unix(0, i.Modified) }

// look describes a path, without its content. What can only be reached through a link is another path, and so absent.
func look(at name) (*image, error) {
	found, dir := &image{Path: at}, path.Dir(string(at))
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
		found.Target = name(target)
		return found, err
	}
	found.Extended, err = host.ReadExtended(string(at))
	return found, err
}

// copyTo streams a regular file to w, and notes its size and digest.
func (i *image) copyTo(w io.Writer) error {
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

// lookAgain describes the path of an original as it is now, with a digest if the job replaced it.
func lookAgain(original *image) (*image, error) {
	now, err := look(original.Path)
	if err == nil && original.Whole && now.isFile() {
		err = now.copyTo(io.Discard)
	}
	return now, err
}

// substance stands for what a file or link holds, wherever it is.
func (i *image) substance() string {
	if i.isLink() {
		return linkSubstance(string(i.Target))
	}
	return i.Digest
}

func linkSubstance(target string) string { return "-> " + strconv.Quote(target) }

func (i *image) sameKind(other *image) bool {
	return i.Exists == other.Exists && i.Mode.Type() == other.Mode.Type()
}

func (i *image) sameSubstance(other *image) bool {
	return i.sameKind(other) && i.substance() == other.substance()
}

func (i *image) same(other *image) bool {
	return i.sameSubstance(other) && i.Mode == other.Mode && i.Owner == other.Owner
}
