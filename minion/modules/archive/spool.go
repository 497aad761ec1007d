package archive

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"kmaster/minion/host"
)

// spool holds the data of an archive's files in one scratch file, so that they can be read in any order
// without unpacking the archive again for each. It is filled when first needed.
type spool struct {
	archive host.Content
	members []member // as listed earlier
	dir     string
	file    *os.File
	unread  int // of the contents handed out
}

func (s *spool) fill(ctx context.Context) error {
	if s.file != nil {
		return nil
	}
	file, err := scratchFile(s.dir)
	if err != nil {
		return err
	}
	members, err := scan(ctx, s.archive, s.dir, file)
	if err == nil && !slices.EqualFunc(members, s.members, func(a, b member) bool { return a.Hash == b.Hash }) {
		err = errors.New("the archive has changed since it was listed")
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	s.file = file
	return nil
}

// content returns a member's data. The steps that use it outlast the state's context.
func (s *spool) content(ctx context.Context, m member) host.Content {
	s.unread++
	return host.Content{Size: m.Size, Hash: m.Hash, Open: func() (io.ReadCloser, error) {
		if err := s.fill(context.WithoutCancel(ctx)); err != nil {
			return nil, err
		}
		return spooled{io.NewSectionReader(s.file, m.Offset, m.Size), s}, nil
	}}
}

type spooled struct {
	io.Reader
	spool *spool
}

// Close gives the disk space back after the last read that is expected, rather than at the next garbage collection.
func (r spooled) Close() error {
	r.spool.unread--
	if r.spool.unread != 0 {
		return nil
	}
	file := r.spool.file
	r.spool.file = nil
	return file.Close()
}
