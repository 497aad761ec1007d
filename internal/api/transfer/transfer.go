// Package transfer is both ends of the stream that carries a file between a workstation and a node. Neither end
// believes the other: copy.proto has the order of the messages, and anything else is an error.
package transfer

import (
	"errors"
	"fmt"
	"io"
	"time"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

const (
	// PieceSize is the most data in one message.
	PieceSize = 512 << 10
	// DefaultTimeout bounds one node's transfer.
	DefaultTimeout = time.Hour
)

// ErrBroken means that the stream ended too soon. The other end knows why, unless a master or a connection was lost.
var ErrBroken = errors.New("the transfer broke off")

// Stream is either end of a call of CopyService.
type Stream interface {
	Send(*pb.CopyPiece) error
	Recv() (*pb.CopyPiece, error)
}

// File describes what was sent or received.
type File struct {
	Size   int64
	SHA256 []byte
}

// Progress hears how many of a file's bytes have passed.
type Progress func(done, size int64)

// Pair opens a stream, and waits until a master has joined it to its counterpart. It returns the stream's node.
func Pair(stream Stream, job, node string) (string, error) {
	// After io.EOF, Recv has the reason.
	if err := stream.Send(Pairing(job, node)); err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	answer, err := stream.Recv()
	return answer.GetPairing().GetNode(), err
}

// Pairing is the first message in either direction.
func Pairing(job, node string) *pb.CopyPiece {
	return &pb.CopyPiece{Piece: &pb.CopyPiece_Pairing{Pairing: &pb.CopyPairing{Job: job, Node: node}}}
}

func broken(cause error) error {
	if errors.Is(cause, io.EOF) {
		return ErrBroken
	}
	return fmt.Errorf("%w: %w", ErrBroken, wire.Plain(cause))
}

// Size words a number of bytes.
func Size(bytes int64) string {
	if bytes < 1<<10 {
		return fmt.Sprintf("%d B", bytes)
	}
	amount, units := float64(bytes)/(1<<10), "KMGTPE"
	for amount >= 1<<10 {
		amount, units = amount/(1<<10), units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", amount, units[0])
}
