package transfer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	pb "kmaster/proto/kmaster/v1"
)

// Source is an open file as it was at one moment. It can be sent any number of times, also at once.
type Source struct {
	file *os.File
	name string
	was  fs.FileInfo
}

// NewSource refuses all but a regular file. Errors call it by the name that is given.
func NewSource(file *os.File, name string) (*Source, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", name)
	}
	return &Source{file, name, info}, nil
}

// Send returns once the receiver has the file in place. A file that changes meanwhile is not given its hash, so the
// receiver discards it.
func (s *Source) Send(stream Stream, progress Progress) (File, error) {
	size, sum := s.was.Size(), sha256.New()
	if err := stream.Send(&pb.CopyPiece{Piece: &pb.CopyPiece_Size{Size: size}}); err != nil {
		return File{}, broken(err)
	}
	for done := int64(0); done < size; {
		data := make([]byte, min(PieceSize, size-done)) // gRPC may hold on to a message
		if _, err := s.file.ReadAt(data, done); errors.Is(err, io.EOF) {
			return File{}, s.changed()
		} else if err != nil {
			return File{}, err
		}
		sum.Write(data)
		if err := stream.Send(&pb.CopyPiece{Piece: &pb.CopyPiece_Data{Data: data}}); err != nil {
			return File{}, broken(err)
		}
		done += int64(len(data))
		progress(done, size)
	}
	if err := s.checkUnchanged(); err != nil {
		return File{}, err
	}
	sent := File{size, sum.Sum(nil)}
	if err := stream.Send(&pb.CopyPiece{Piece: &pb.CopyPiece_Sha256{Sha256: sent.SHA256}}); err != nil {
		return File{}, broken(err)
	}
	answer, err := stream.Recv()
	if err != nil {
		return File{}, broken(err)
	} else if !answer.GetStored() {
		return File{}, errors.New("the receiver has not confirmed the file")
	}
	return sent, nil
}

// checkUnchanged also catches the files of /proc, which hold more than their size says.
func (s *Source) checkUnchanged() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	if more, _ := s.file.ReadAt(make([]byte, 1), s.was.Size()); more > 0 || info.Size() != s.was.Size() || !info.ModTime().Equal(s.was.ModTime()) {
		return s.changed()
	}
	return nil
}

func (s *Source) changed() error {
	return fmt.Errorf("%s has changed while it was read, or has no fixed size: make a copy of it, and send that", s.name)
}
