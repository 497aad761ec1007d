package archive_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"kmaster/test/must"
	"kmaster/test/statetest"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// header reads a member written as "folder/", "file=text", "link->target" or "hardlink=>member".
func header(entry string) (*tar.Header, string) {
	if name, target, ok := strings.Cut(entry, "->"); ok {
		return &tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target, Mode: 0o777}, ""
	}
	if name, target, ok := strings.Cut(entry, "=>"); ok {
		return &tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}, ""
	}
	if name, text, ok := strings.Cut(entry, "="); ok {
		return &tar.Header{Name: name, Size: int64(len(text)), Mode: 0o640}, text
	}
	return &tar.Header{Typeflag: tar.TypeDir, Name: entry, Mode: 0o750}, ""
}

func tarOf(entries ...string) string {
	var data bytes.Buffer
	archive := tar.NewWriter(&data)
	for _, entry := range entries {
		h, text := header(entry)
		check(archive.WriteHeader(h))
		must.Get(io.WriteString(archive, text))
	}
	check(archive.Close())
	return data.String()
}

func zipOf(entries ...string) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for _, entry := range entries {
		h, text := header(entry)
		zipped := &zip.FileHeader{Name: h.Name, Method: zip.Deflate}
		zipped.SetMode(h.FileInfo().Mode() & (fs.ModeType | fs.ModePerm))
		must.Get(io.WriteString(must.Get(archive.CreateHeader(zipped)), text+h.Linkname))
	}
	check(archive.Close())
	return data.String()
}

func compress(format, text string) string {
	var data bytes.Buffer
	var writer io.WriteCloser
	switch format {
	case "gz":
		writer = gzip.NewWriter(&data)
	case "xz":
		writer = must.Get(xz.NewWriter(&data))
	default:
		writer = must.Get(zstd.NewWriter(&data))
	}
	must.Get(io.WriteString(writer, text))
	check(writer.Close())
	return data.String()
}

// nodeWith returns a node that unpacks an archive of its tree into the folder out.
func nodeWith(t *testing.T, archive, arguments string) *statetest.Node {
	node := statetest.New(t, "x: {archive.extracted: [name: $DIR/out, source: 'salt://a', "+arguments+"]}")
	node.Put("a", archive)
	return node
}
