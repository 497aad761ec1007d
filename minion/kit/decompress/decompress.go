// Package decompress reads the compressions that archives and packages use.
package decompress

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/mikelolasagasti/xz"
)

// maxDictionary bounds the memory that an xz stream may ask for; xz -9 takes 64 MiB.
const maxDictionary = 1536 << 20

// Reader returns the data of a gzip, bzip2, xz or zstd stream. Like tar, it goes by the first bytes,
// and returns any other stream as it is. Closing it does not close the source.
func Reader(source io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(source, 64<<10)
	head, _ := buffered.Peek(10) // the first Read reports the error
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return newPaddedGzip(buffered)
	case bytes.HasPrefix(head, []byte("BZh")) && bytes.HasSuffix(head, []byte("1AY&SY")):
		return io.NopCloser(bzip2.NewReader(buffered)), nil
	case bytes.HasPrefix(head, []byte("\xfd7zXZ\x00")):
		reader, err := xz.NewReader(buffered, maxDictionary)
		return io.NopCloser(reader), err
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")):
		reader, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return nil, err
		}
		return reader.IOReadCloser(), nil
	}
	return io.NopCloser(buffered), nil
}
