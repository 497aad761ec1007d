package blob

import (
	"errors"
	"fmt"
	"io"

	pb "kmaster/proto/kmaster/v1"
)

// A chunk and its framing fit the 32 KiB buffers of gRPC, whose next size is 1 MiB.
const chunkSize = 32<<10 - 128

// Send streams a blob of about size bytes in chunks.
func Send(hash string, size int64, content io.Reader, send func(*pb.BlobChunk) error) error {
	for first := true; ; first = false {
		// gRPC may hold on to a message, so each gets a buffer of its own. One spare byte finds the end.
		data := make([]byte, min(max(size, 511)+1, chunkSize))
		n, err := io.ReadFull(content, data)
		last := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
		if err != nil && !last {
			return err
		}
		chunk := &pb.BlobChunk{Data: data[:n], Last: last}
		if first {
			chunk.Hash = hash
		}
		if err := send(chunk); err != nil || last {
			return err
		}
	}
}

// Receive stores the blobs of a stream, which ends when next returns io.EOF. Those that arrived whole are kept
// even if the stream breaks, so that another attempt has less to do.
func (s *Store) Receive(next func() (*pb.BlobChunk, error)) error {
	return s.PutAll(func(put func(string, io.Reader) error) error {
		for {
			chunk, err := next()
			if errors.Is(err, io.EOF) {
				return nil
			}
			if err == nil {
				err = put(chunk.GetHash(), &chunkReader{data: chunk.GetData(), last: chunk.GetLast(), next: next})
			}
			if err != nil {
				return err
			}
		}
	})
}

type chunkReader struct {
	data []byte
	last bool
	next func() (*pb.BlobChunk, error)
}

func (r *chunkReader) Read(into []byte) (int, error) {
	for len(r.data) == 0 {
		if r.last {
			return 0, io.EOF
		}
		chunk, err := r.next()
		if errors.Is(err, io.EOF) {
			return 0, fmt.Errorf("the stream ended inside a blob: %w", ErrInvalid)
		}
		if err != nil {
			return 0, err
		}
		r.data, r.last = chunk.GetData(), chunk.GetLast()
	}
	n := copy(into, r.data)
	r.data = r.data[n:]
	return n, nil
}
