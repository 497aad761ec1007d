package minion

import (
	"crypto/sha256"
	"slices"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
)

// answerGrains gathers the grains anew, and sends them only if the master has others.
func (d Daemon) answerGrains(question *pb.GrainsQuestion) *pb.GrainsAnswer {
	answer := &pb.GrainsAnswer{Number: question.Number}
	encoded, err := d.encodedGrains()
	if err != nil {
		answer.Error = wire.Text(err.Error())
	} else if sum := sha256.Sum256(encoded); !slices.Equal(sum[:], question.KnownHash) {
		answer.Grains = encoded
	}
	return answer
}
