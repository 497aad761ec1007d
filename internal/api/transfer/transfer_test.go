package transfer_test

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/transfer"
	"kmaster/internal/base/durable"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// script is a stream whose other end has said all that it will.
type script struct{ in, out []*pb.CopyPiece }

func (s *script) Send(piece *pb.CopyPiece) error {
	s.out = append(s.out, piece)
	return nil
}

func (s *script) Recv() (piece *pb.CopyPiece, err error) {
	if len(s.in) == 0 {
		return nil, io.EOF
	}
	piece, s.in = s.in[0], s.in[1:]
	return piece, nil
}

func quiet(_, _ int64) {}

func sourceOf(t *testing.T, content []byte) (*transfer.Source, string) {
	name := filepath.Join(t.TempDir(), "source")
	must.Succeed(t, os.WriteFile(name, content, 0o600))
	file := must.Get(os.Open(name))
	t.Cleanup(func() { file.Close() })
	return must.Get(transfer.NewSource(file, "source")), name
}

func piecesOf(t *testing.T, content []byte) []*pb.CopyPiece {
	source, _ := sourceOf(t, content)
	stream := &script{in: []*pb.CopyPiece{{Piece: &pb.CopyPiece_Stored{Stored: true}}}}
	must.Get(source.Send(stream, quiet))
	return stream.out
}

func receive(dir string, pieces []*pb.CopyPiece) error {
	into := must.Get(durable.Create(must.Get(os.OpenRoot(dir)), "copy", false))
	defer into.Close()
	_, err := transfer.Receive(&script{in: pieces}, into, 1<<62, quiet)
	return err
}

func TestOnlyAWholeFileAppears(t *testing.T) {
	source := rand.NewChaCha8([32]byte{1})
	random := rand.New(source)
	for _, size := range []int{0, 1, transfer.PieceSize, 2*transfer.PieceSize + 1} {
		content := make([]byte, size)
		must.Get(source.Read(content))
		whole := piecesOf(t, content)
		for round := range 20 {
			pieces, at := slices.Clone(whole), random.IntN(len(whole))
			switch {
			case round == 0:
			case round%4 == 0:
				pieces = pieces[:at]
			case round%4 == 1:
				pieces = slices.Delete(pieces, at, at+1)
			case round%4 == 2:
				pieces = slices.Insert(pieces, min(at, len(whole)-2), whole[min(at, len(whole)-2)])
			case at == 0:
				pieces[0] = &pb.CopyPiece{Piece: &pb.CopyPiece_Size{Size: int64(size + 2*random.IntN(2) - 1)}}
			default:
				pieces[at] = proto.CloneOf(whole[at])
				bytes := pieces[at].GetData()
				if bytes == nil {
					bytes = pieces[at].GetSha256()
				}
				bytes[random.IntN(len(bytes))] ^= 1
			}
			dir := t.TempDir()
			err := receive(dir, pieces)
			if round == 0 {
				must.Succeed(t, err)
				must.Equal(t, "the copy is the same", bytes.Equal(must.Get(os.ReadFile(dir+"/copy")), content), true)
			} else if left := must.Get(os.ReadDir(dir)); err == nil || len(left) > 0 {
				t.Errorf("size %d, round %d: the error is %v, and the folder has %v", size, round, err, left)
			}
		}
	}
}

func TestAFileThatWouldFillTheDiskIsRefusedAtOnce(t *testing.T) {
	must.FailWith(t, receive(t.TempDir(), []*pb.CopyPiece{{Piece: &pb.CopyPiece_Size{Size: 1 << 60}}}), "needs 1.0 EiB more")
}

func TestAFileThatChangesGetsNoHash(t *testing.T) {
	source, name := sourceOf(t, []byte("first"))
	stream := &script{}
	_, err := source.Send(stream, func(_, _ int64) { must.Succeed(t, os.WriteFile(name, []byte("the second"), 0o600)) })
	must.FailWith(t, err, "source has changed while it was read")
	must.FailWith(t, receive(t.TempDir(), stream.out), "broke off")
}
