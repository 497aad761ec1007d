package tree

import (
	"bytes"
	"fmt"
	"io"
	"unicode/utf8"

	"kmaster/internal/base/diag"
)

const (
	// MaxSourceSize bounds a file that is read whole: an SLS, a template or a data file.
	MaxSourceSize = 16 << 20
	// MaxFileSize bounds any file of a tree.
	MaxFileSize = 2 << 30
	// MaxFiles bounds the number of files in the states or in the pillar.
	MaxFiles = 100_000
)

// Read returns the file's bytes, of which there may be MaxSourceSize.
func (f File) Read() ([]byte, error) {
	tooLarge := diag.Problem{
		Pos:     diag.Pos{File: f.Origin},
		Message: "the file is past the size limit of 16 MiB for an SLS, template or data file",
	}
	if f.Size > MaxSourceSize {
		return nil, tooLarge
	}
	r, err := f.Open()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Origin, err)
	}
	defer r.Close()
	buf := bytes.NewBuffer(make([]byte, 0, f.Size+bytes.MinRead))
	if _, err := buf.ReadFrom(io.LimitReader(r, MaxSourceSize+1)); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Origin, err)
	}
	if buf.Len() > MaxSourceSize {
		return nil, tooLarge
	}
	return buf.Bytes(), nil
}

// Text returns the file as UTF-8 text, without a byte order mark.
func (f File) Text() (string, error) {
	data, err := f.Read()
	if err != nil {
		return "", err
	}
	data, err = UTF8(f.Origin, data)
	return string(data), err
}

// UTF8 drops a byte order mark, and refuses data in any other encoding.
func UTF8(origin string, data []byte) ([]byte, error) {
	if utf8.Valid(data) {
		return bytes.TrimPrefix(data, []byte("\ufeff")), nil
	}
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		return nil, diag.At(diag.Pos{File: origin}, "the file is saved as UTF-16; save it as UTF-8")
	}
	pos := diag.Pos{File: origin}
	for line := range bytes.Lines(data) {
		pos.Line++
		if !utf8.Valid(line) {
			break
		}
	}
	return nil, diag.At(pos, "this line is not valid UTF-8; save the file as UTF-8")
}
