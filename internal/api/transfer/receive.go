package transfer

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
)

// maxHeadroom is what a file must leave free on its disk. On a small disk it is a tenth.
const maxHeadroom = 256 << 20

// Receive puts the sender's file in place, if it is whole and at most maxSize bytes. Confirm must follow.
func Receive(stream Stream, into *durable.NewFile, maxSize int64, progress Progress) (File, error) {
	first, err := stream.Recv()
	if err != nil {
		return File{}, broken(err)
	}
	size, sum := first.GetSize(), sha256.New()
	if _, given := first.Piece.(*pb.CopyPiece_Size); !given || size < 0 {
		return File{}, errors.New("the sender has not given the file's size")
	} else if size > maxSize {
		return File{}, fmt.Errorf("the file has %s, which is past the limit of %s: raise --max-gib", Size(size), Size(maxSize))
	}
	for done := int64(0); done < size; {
		if err := checkRoom(into.Dir(), size-done); err != nil {
			return File{}, err
		}
		piece, err := stream.Recv()
		if err != nil {
			return File{}, broken(err)
		}
		data := piece.GetData()
		done += int64(len(data))
		if len(data) == 0 || done > size {
			return File{}, errWrongSize
		}
		if _, err := into.Write(data); err != nil {
			return File{}, durable.Explain(into.Dir(), err)
		}
		sum.Write(data)
		progress(done, size)
	}
	last, err := stream.Recv()
	switch {
	case err != nil:
		return File{}, broken(err)
	case last.GetSha256() == nil:
		return File{}, errWrongSize
	case !bytes.Equal(last.GetSha256(), sum.Sum(nil)):
		return File{}, errors.New("what has arrived does not have the sender's SHA-256")
	}
	return File{size, last.GetSha256()}, into.Commit()
}

var errWrongSize = errors.New("the sender has not kept to the size that it gave")

func checkRoom(dir string, needed int64) error {
	free, size, err := durable.Space(dir)
	if keep := min(size/10, maxHeadroom); size > 0 && free-keep < needed {
		return fmt.Errorf("the disk that holds %s has %s free, and the file needs %s more and must leave %s", dir, Size(free), Size(needed), Size(keep))
	}
	return err
}

// Confirm tells the sender that the file is in place. It waits for the sender to hang up, since a stream that is closed
// first may lose the message. A sender that has not heard reports that itself.
func Confirm(stream Stream) {
	if stream.Send(&pb.CopyPiece{Piece: &pb.CopyPiece_Stored{Stored: true}}) == nil {
		_, _ = stream.Recv()
	}
}

// ExplainExisting words the failure to create a file whose name is taken. Other errors, and nil, stay as they are.
func ExplainExisting(path string, err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists: pass --force to replace it", path)
	}
	return err
}
