package fsm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"kmaster/internal/api/wire"
	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/sealed"
	"kmaster/test/must"
)

func keyID(number byte) []byte { return bytes.Repeat([]byte{number}, sealed.KeyIDSize) }

// under stands in for a sealed value: the state machine never opens one.
func under(key byte, nonce []byte) []byte {
	return sealed.Value{Key: keyID(key), Nonce: nonce, Ciphertext: []byte{key}}.Bytes()
}

func nonceOf(number int) []byte { return fmt.Appendf(nil, "%012d", number) }

func (s *scenario) openRotation(key string) {
	s.rotationList = []*pb.Rotation{{Id: "r", Steps: []*pb.RotationStep{{Phase: pb.RotationPhase_ROTATION_PHASE_TRUST, Keys: []string{key}}}}}
}

func sealCommand(change *storepb.ChangeSealKey) *storepb.Command {
	change.Rotation = "r"
	return &storepb.Command{Change: &storepb.Command_ChangeSealKey{ChangeSealKey: change}}
}

func useKey(key, follows []byte) *storepb.Command {
	return sealCommand(&storepb.ChangeSealKey{Change: &storepb.ChangeSealKey_Use{Use: &storepb.UseSealKey{Id: key, Follows: follows}}})
}

func resealTo(key byte, values [][]byte) *storepb.Command {
	reseal := &storepb.Reseal{}
	for _, value := range values {
		reseal.Sealed = append(reseal.Sealed, under(key, sealed.ID(value)))
	}
	return sealCommand(&storepb.ChangeSealKey{Change: &storepb.ChangeSealKey_Reseal{Reseal: reseal}})
}

// withoutKeys describes a state as it is whatever it is sealed with.
func withoutKeys(t *testing.T, s *State) string {
	var records Snapshot
	for _, record := range s.Snapshot() {
		if record.GetSealKey() == nil {
			record = proto.CloneOf(record)
			sealed.Replace(record, sealed.ID)
			records = append(records, record)
		}
	}
	choice, err := s.ChooseRollback(s.Nodes())
	text := fmt.Sprint(choice.Reason, err, len(choice.Destinations), sortedKeys(s.openJobs))
	for _, node := range someNodes {
		text += fmt.Sprint(len(s.Offers(node)))
	}
	return text + string(encode(t, records))
}

func TestAStateThatIsSealedAnewBitByBitActsAsOneThatIsNot(t *testing.T) {
	resealed := 0
	for seed := range uint64(8) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 2)), now: time.Unix(1e9, 0)}
		steady, rotated, key := newScenario(t, someNodes[1:]...), newScenario(t, someNodes[1:]...), byte(0)
		steady.openRotation(SealKeyID)
		rotated.openRotation(SealKeyID)
		for step := range 150 {
			command := g.command(steady.State)
			if job := command.GetSubmitJob().GetJob(); job.GetSpec().GetApply() != nil {
				job.SealedSet = under(0, nonceOf(g.IntN(3)))
			}
			renewed := proto.CloneOf(command)
			sealed.Replace(renewed, func(value []byte) []byte { return under(key, sealed.ID(value)) })
			must.Equal(t, "the refusal", fmt.Sprint(rotated.Apply(renewed)), fmt.Sprint(steady.Apply(command)))
			rotated.now = g.now
			if stale := rotated.Snapshot().NotUnder(keyID(key)); len(stale) > 0 && g.IntN(6) == 0 {
				taken := rotated.Snapshot()
				before := encode(t, taken)
				rotated.do(resealTo(key, stale[:1]))
				must.Equal(t, "the values left", len(rotated.Snapshot().NotUnder(keyID(key))), len(stale)-1)
				must.Equal(t, "an earlier snapshot is as it was", bytes.Equal(encode(t, taken), before), true)
				resealed++
			} else if g.IntN(20) == 0 {
				key++
				rotated.do(useKey(keyID(key), rotated.sealKey.GetId()))
			}
			if withoutKeys(t, steady.State) != withoutKeys(t, rotated.State) {
				t.Fatalf("seed %d: the states differ after step %d, %v", seed, step, command)
			}
		}
	}
	must.Equal(t, "values were sealed anew", resealed > 20, true)
}

func TestTheOldSealKeyIsRetiredOnlyOnceNothingCanNeedIt(t *testing.T) {
	s := newScenario(t, "a")
	create := func(name string, key byte) *storepb.Command {
		return &storepb.Command{Change: &storepb.Command_CreateKey{CreateKey: &storepb.SealedKey{Name: name, Sealed: under(key, nonceOf(len(name)))}}}
	}
	retire := sealCommand(&storepb.ChangeSealKey{Change: &storepb.ChangeSealKey_RetireOthers{RetireOthers: keyID(1)}})
	s.do(create("a", 0))
	s.wantRefusal(useKey(keyID(1), nil), "is not at seal.key")
	s.openRotation(SealKeyID)
	s.roster = &storepb.Roster{Edition: 2}
	s.wantRefusal(useKey(keyID(1), nil), "changed meanwhile") // a master has joined, and may lack the key
	s.roster = nil
	s.do(useKey(keyID(1), nil))
	s.wantRefusal(useKey(keyID(2), nil), "changed meanwhile")
	must.Equal(t, "the code", wire.CodeOf(s.Apply(create("late", 0))), wire.SealKeyChanged)
	s.wantRefusal(retire, "still needed")
	s.do(resealTo(1, s.Snapshot().NotUnder(keyID(1))))
	s.do(retire)
	s.reload()
	must.Equal(t, "alone", s.SealKey().Alone, true)
}

func TestTheOldKeyForSecretsStaysIfAnotherPillarHasComeIntoUse(t *testing.T) {
	s := newScenario(t, "a")
	change := func(change *storepb.ChangeSecretKey) *storepb.Command {
		change.Rotation = "r"
		return &storepb.Command{Change: &storepb.Command_ChangeSecretKey{ChangeSecretKey: change}}
	}
	drop := func() *storepb.Command {
		return change(&storepb.ChangeSecretKey{Change: &storepb.ChangeSecretKey_Drop{Drop: &storepb.DropSecretKey{
			Checked: DigestOf(s.PillarUses()), Revisions: []string{"pruned", "r2"},
		}}})
	}
	s.keys[SecretKeyName] = &storepb.SealedKey{Name: SecretKeyName, Public: []byte("old")}
	s.openRotation(SecretKeyID)
	for _, public := range []string{"new", "from a former leader"} {
		s.do(change(&storepb.ChangeSecretKey{Change: &storepb.ChangeSecretKey_Add{Add: &storepb.SealedKey{Name: SecretKeyName, Public: []byte(public)}}}))
	}
	checked := drop()
	s.submit("r1", "a")
	s.wantRefusal(checked, "changed meanwhile")
	s.reload()
	s.want("the keys", fmt.Sprintf("%s %s", s.SecretKeys()[0].Public, s.SecretKeys()[1].Public), "new old")
	s.do(drop())
	s.want("what is left", fmt.Sprint(len(s.SecretKeys()), s.SecretKey().ClosedRevisions, s.SecretKey().FormerRecipients), "1 [r2] [old]")
}
