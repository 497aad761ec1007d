package decompress

import (
	"bufio"
	"compress/gzip"
	"errors"
	"io"
)

// paddedGzip reads gzip members one after another, and passes over the zeros that fill a block after one.
type paddedGzip struct {
	*gzip.Reader
	source *bufio.Reader
}

func newPaddedGzip(source *bufio.Reader) (io.ReadCloser, error) {
	reader, err := gzip.NewReader(source)
	if err != nil {
		return nil, err
	}
	reader.Multistream(false)
	return paddedGzip{reader, source}, nil
}

func (p paddedGzip) Read(buffer []byte) (int, error) {
	for {
		n, err := p.Reader.Read(buffer)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if err := p.nextMember(); err != nil || n > 0 {
			return n, err
		}
	}
}

// nextMember returns io.EOF if only zeros are left.
func (p paddedGzip) nextMember() error {
	for {
		next, err := p.source.ReadByte()
		if err != nil {
			return err
		}
		if next != 0 {
			break
		}
	}
	if err := p.source.UnreadByte(); err != nil {
		return err
	}
	err := p.Reset(p.source)
	p.Multistream(false)
	return err
}
