package archive

import (
	"archive/tar"
	"archive/zip"
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"kmaster/minion/host"
	"kmaster/minion/kit/decompress"
)

// The limits on an archive.
const (
	maxMembers    = 500_000
	maxMemberSize = 2 << 30
	maxPath       = 4096
)

// member is one entry of an archive.
type member struct {
	Name        string
	Mode        fs.FileMode // type and permissions
	Zip, NoMode bool        // NoMode: made on a system without Unix modes
	UID, GID    int
	User, Group string
	Modified    time.Time
	Link        string // the target of a symbolic link, or the member that a regular file is a hard link to
	Size        int64
	Offset      int64 // in the data of all regular files, one after another
	Hash        string
}

// scanner lists an archive in one pass, and copies the data of its regular files to one writer.
type scanner struct {
	data    io.Writer
	members []member
	offset  int64
	buffer  []byte
}

func scan(ctx context.Context, content host.Content, scratchDir string, data io.Writer) ([]member, error) {
	file, err := content.Open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	s := &scanner{data: data, buffer: make([]byte, 64<<10)}
	stream := bufio.NewReader(cancellable{ctx, file})
	if magic, _ := stream.Peek(4); string(magic) == "PK\x03\x04" || string(magic) == "PK\x05\x06" {
		err = s.scanZip(ctx, stream, scratchDir)
	} else {
		err = s.scanTar(ctx, stream)
	}
	return s.members, err
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(buffer []byte) (int, error) {
	if err := context.Cause(c.ctx); err != nil {
		return 0, err
	}
	return c.Reader.Read(buffer)
}

func (s *scanner) add(ctx context.Context, m member, body io.Reader) error {
	switch {
	case len(s.members) == maxMembers:
		return fmt.Errorf("it is past the limit of %d members", maxMembers)
	case len(m.Name) > maxPath || len(m.Link) > maxPath:
		return fmt.Errorf("a name is past the limit of %d bytes", maxPath)
	case m.Size > maxMemberSize || m.Size < 0:
		return fmt.Errorf("%q is past the limit of 2 GiB for one file", m.Name)
	case m.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
		return fmt.Errorf("%q is a device or a pipe, which is not supported", m.Name)
	case m.Mode.IsRegular() && m.Link == "":
		sum := sha256.New()
		size, err := io.CopyBuffer(io.MultiWriter(sum, s.data), cancellable{ctx, body}, s.buffer)
		if err != nil {
			return err
		}
		m.Size, m.Offset, m.Hash = size, s.offset, hex.EncodeToString(sum.Sum(nil))
		s.offset += size
	}
	s.members = append(s.members, m)
	return nil
}

func (s *scanner) scanTar(ctx context.Context, stream io.Reader) error {
	plain, err := decompress.Reader(stream)
	if err != nil {
		return err
	}
	defer plain.Close()
	for archive := tar.NewReader(plain); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, plain) // the compression's checksum comes last
			return err
		} else if err != nil {
			return err
		}
		if h.Typeflag == tar.TypeXGlobalHeader {
			continue
		}
		m := member{
			Name: h.Name, Mode: h.FileInfo().Mode(), Modified: h.ModTime, Link: h.Linkname, Size: h.Size,
			UID: h.Uid, GID: h.Gid, User: h.Uname, Group: h.Gname,
		}
		if err := s.add(ctx, m, archive); err != nil {
			return err
		}
	}
}

// scanZip works on a copy, because a zip archive is read from its end.
func (s *scanner) scanZip(ctx context.Context, stream io.Reader, scratchDir string) error {
	copied, err := scratchFile(scratchDir)
	if err != nil {
		return err
	}
	defer copied.Close()
	size, err := io.Copy(copied, stream)
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(copied, size)
	if err != nil {
		return err
	}
	for _, file := range archive.File {
		if err := s.addZipped(ctx, file); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) addZipped(ctx context.Context, file *zip.File) error {
	const encrypted, madeOnUnix = 1, 3
	if file.Flags&encrypted != 0 {
		return errors.New("it is encrypted, which is not supported")
	}
	body, err := file.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	m := member{
		Name: file.Name, Mode: file.Mode(), Modified: file.Modified, Size: int64(file.UncompressedSize64),
		Zip: true, NoMode: file.CreatorVersion>>8 != madeOnUnix || file.Mode().Perm() == 0,
	}
	if m.Mode&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(body, maxPath+1))
		m.Link = string(target)
		if err != nil {
			return err
		}
	}
	return s.add(ctx, m, body)
}

// scratchFile returns a file with no name, which a crash cannot leave behind.
func scratchFile(dir string) (*os.File, error) {
	file, err := os.CreateTemp(dir, ".archive-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}
