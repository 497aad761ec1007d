package host

import (
	"bytes"
	"cmp"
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

	text *string
}

// Generated returns the text of content that a state has made, rather than taken from a file or a download.
func (c Content) Generated() (string, bool) {
	if c.text == nil {
		return "", false
	}
	return *c.text, true
}

// Text returns content that is held in memory.
func Text(text string) Content {
	return Content{Size: int64(len(text)), text: &text, Open: func() (io.ReadCloser, error) {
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
	if c.Hash == "" && other.Hash == "" {
		return sameBytes(c, other)
	}
	ours, err := c.SHA256()
	if err != nil {
		return false, err
	}
	theirs, err := other.SHA256()
	return ours == theirs, err
}

func sameBytes(a, b Content) (bool, error) {
	var readers [2]io.Reader
	for i, content := range []Content{a, b} {
		reader, err := content.Open()
		if err != nil {
			return false, err
		}
		defer reader.Close()
		readers[i] = reader
	}
	buffer := copyBuffers.Get().(*copyBuffer)
	defer copyBuffers.Put(buffer)
	const half = len(buffer) / 2
	for {
		ours, oursErr := fill(readers[0], buffer[:half])
		theirs, theirsErr := fill(readers[1], buffer[half:])
		if err := cmp.Or(oursErr, theirsErr); err != nil || !bytes.Equal(ours, theirs) {
			return false, err
		}
		if len(ours) < half {
			return true, nil
		}
	}
}

// fill reads until the buffer is full or the content ends. io.ReadFull would give the same error for that end
// as for a stream that was cut short.
func fill(reader io.Reader, buffer []byte) ([]byte, error) {
	for filled := 0; ; {
		n, err := reader.Read(buffer[filled:])
		filled += n
		if err == io.EOF {
			return buffer[:filled], nil
		} else if err != nil || filled == len(buffer) {
			return buffer[:filled], err
		}
	}
}
