package fsm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// Commands of former leaders come late and twice, and nodes move at any time.
func TestTheCAIsReplacedOnceAndCutsOffNoNodeUnasked(t *testing.T) {
	for seed := range uint64(100) {
		random, s, nodes := rand.New(rand.NewPCG(seed, 0)), New(), []string{"a", "b", "c"}
		s.version, s.authority = Version, &storepb.Authority{Certificate: []byte("old")}
		for i, id := range nodes {
			s.putNode(&storepb.Node{Id: id, Number: uint32(i), KeyHash: []byte(id)})
		}
		rotation := &pb.Rotation{Id: "r"}
		for phase := range 3 {
			rotation.Steps = append(rotation.Steps, &pb.RotationStep{Phase: pb.RotationPhase(phase + 1), Keys: []string{OwnCA}})
		}
		s.rotationList = []*pb.Rotation{rotation}
		leftOut, made := nodes[:random.IntN(2)], ""
		for i := 0; OpenStep(rotation) != nil; i++ {
			command := &storepb.Command{Time: timestamppb.Now()}
			if id := nodes[random.IntN(len(nodes))]; random.IntN(3) == 0 {
				command.Change = &storepb.Command_RecordReissue{RecordReissue: &storepb.RecordReissue{
					Holder: &storepb.RecordReissue_Node{Node: id}, CaGeneration: 1, Replaces: []byte(id), KeyHash: fmt.Append(nil, id, i),
				}}
			} else {
				command.Change = &storepb.Command_ChangeAuthority{ChangeAuthority: &storepb.ChangeAuthority{
					Rotation: "r", Phase: pb.RotationPhase(1 + random.IntN(3)), Next: &storepb.NextAuthority{Certificate: fmt.Append(nil, i)}, LeftOut: leftOut,
				}}
			}
			before := s.Nodes()
			_ = s.Apply(command) // a drop that comes too early is refused
			for _, node := range before {
				if node.CaGeneration == 1 && !bytes.Equal(s.nodes[node.Id].KeyHash, node.KeyHash) {
					t.Fatalf("seed %d: %s got a second new key", seed, node.Id)
				}
			}
			if made == "" {
				made = string(s.authority.Next.GetCertificate())
			}
			if s.authority.Phase == OpenStep(rotation).Phase && random.IntN(3) == 0 {
				rotation.Position++
			}
		}
		got := s.Authority()
		must.Equal(t, fmt.Sprint("seed ", seed), fmt.Sprintf("%s %s %d %d", got.Certificate, got.Former, got.Generation, got.Edition), made+" [old] 1 3")
		for _, node := range s.Nodes() {
			if node.CaGeneration == 0 && !slices.Contains(leftOut, node.Id) {
				t.Fatalf("seed %d: %s was cut off", seed, node.Id)
			}
		}
	}
}
