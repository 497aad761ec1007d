package source

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"

	"kmaster/internal/base/durable"
)

// decoded returns the file in a response. Some servers compress a file although nobody asked, and others give a
// .tar.gz the same label for being one; a checksum tells which, and without one the name does.
func (r *request) decoded(response *http.Response) (io.ReadCloser, error) {
	body := &bounded{ReadCloser: response.Body, address: r.address}
	switch encoding := strings.ToLower(strings.TrimSpace(response.Header.Get("Content-Encoding"))); encoding {
	case "gzip", "x-gzip":
	case "br", "zstd", "deflate", "compress":
		if r.want.algorithm != "" {
			return body, nil
		}
		body.Close()
		return nil, fmt.Errorf("the server sent it with Content-Encoding %s; to take those bytes as they are, give their source_hash", encoding)
	default:
		return body, nil
	}
	defer body.Close()
	file, size, err := spool(r.folder, body)
	if err != nil {
		return nil, err
	}
	raw := func() io.Reader { return io.NewSectionReader(file, 0, size) }
	content := raw()
	if unpacked, err := gzip.NewReader(raw()); err == nil && !r.isTheFile(response, raw) {
		content = unpacked
	}
	return &bounded{ReadCloser: struct {
		io.Reader
		io.Closer
	}{content, file}, address: r.address}, nil
}

// isTheFile reports whether a body in gzip is itself what was asked for.
func (r *request) isTheFile(response *http.Response, raw func() io.Reader) bool {
	if r.want.algorithm != "" {
		_, err := io.Copy(io.Discard, &verifier{io.NopCloser(raw()), r.address, r.want, algorithms[r.want.algorithm]()})
		return err == nil
	}
	hasEnding := func(address string) bool {
		return slices.Contains([]string{".gz", ".tgz", ".svgz"}, strings.ToLower(path.Ext(WithoutCredentials(address))))
	}
	if !hasEnding(r.address) && !hasEnding(response.Request.URL.String()) && !strings.Contains(response.Header.Get("Content-Type"), "gzip") {
		return false
	}
	inner, err := gzip.NewReader(raw())
	if err == nil {
		_, err = gzip.NewReader(inner) // it was compressed a second time for the transfer
	}
	return err != nil
}

// spool copies a body to a file that has no name.
func spool(folder string, body io.Reader) (*os.File, int64, error) {
	if err := durable.MkdirAll(folder, 0o700); err != nil {
		return nil, 0, err
	}
	file, err := os.CreateTemp(folder, ".spool")
	if err != nil {
		return nil, 0, err
	}
	var size int64
	if err = os.Remove(file.Name()); err == nil {
		size, err = io.Copy(file, body)
	}
	if err != nil {
		return nil, 0, errors.Join(err, file.Close())
	}
	return file, size, nil
}
