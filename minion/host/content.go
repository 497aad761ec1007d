package host

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"strings"
	"sync"
)

// MaxText bounds a file that a state reads whole in order to edit it.
const MaxText = 64 << 20

// Content is the bytes of a file, which need not be in memory.
type Content struct {
	Size int64  // -1 if not known before it is read, as for a download
	Hash string // hex SHA-256, or empty if not known before it is read
	Open func() (io.ReadCloser, error)
}

// Text returns content that is held in memory.
func Text(text string) Content {
	return Content{Size: int64(len(text)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(text)), nil
	}}
}

// Read returns the whole content, up to MaxText.
func (c Content) Read() (string, error) {
	var text bytes.Buffer
	if c.Size <= MaxText {
		reader, err := c.Open()
		if err != nil {
			return "", err
		}
		defer reader.Close()
		text.Grow(int(max(c.Size, 0)) + bytes.MinRead)
		if _, err := text.ReadFrom(io.LimitReader(reader, MaxText+1)); err != nil {
			return "", err
		}
	}
	if c.Size > MaxText || text.Len() > MaxText {
		return "", fmt.Errorf("the file is past the limit of %d MiB for text", MaxText>>20)
	}
	return text.String(), nil
}

// WriteTo streams the content to w.
func (c Content) WriteTo(w io.Writer) (int64, error) {
	reader, err := c.Open()
	if err != nil {
		return 0, err
	}
	defer reader.Close()
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{reader}, buffer[:])
}

type copyBuffer [128 << 10]byte

// copyBuffers are shared, because a new one would dominate the cost of a small file.
var copyBuffers = sync.Pool{New: func() any { return new(copyBuffer) }}

// SHA256 returns the content's hash in hex, reading it only if the hash is not known.
func (c Content) SHA256() (string, error) {
	if c.Hash != "" {
		return c.Hash, nil
	}
	hash := sha256.New()
	_, err := c.WriteTo(hash)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// Equal compares bytes, never timestamps.
func (c Content) Equal(other Content) (bool, error) {
	if c.Size >= 0 && other.Size >= 0 && c.Size != other.Size {
		return false, nil
	}
	ours, err := c.SHA256()
	if err != nil {
		return false, err
	}
	theirs, err := other.SHA256()
	return ours == theirs, err
}
