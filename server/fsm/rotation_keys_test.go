package fsm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/test/must"
)

// rotator plays the leader and the nodes.
type rotator struct {
	*scenario
	g      *generator
	key    string
	claims map[string]uint64 // by node: the keys that its running apply was given
	files  map[string]uint64 // by node and SLS: the keys that it has on disk
}

func newRotator(t *testing.T, seed uint64, key string, symmetric bool) *rotator {
	r := &rotator{newScenario(t, "a", "b"), &generator{Rand: rand.New(rand.NewPCG(seed, 2)), now: time.Unix(2e9, 0)}, key, map[string]uint64{}, map[string]uint64{}}
	r.commit(&storepb.Command{Change: &storepb.Command_CreateKey{CreateKey: &storepb.SealedKey{Name: StoredKeyName(key, 1), Symmetric: symmetric}}})
	return r
}

func (r *rotator) commit(command *storepb.Command) {
	r.g.now = r.g.now.Add(time.Second)
	command.Version, command.Time = Version, timestamppb.New(r.g.now)
	must.Succeed(r.t, r.Apply(command))
}

func (r *rotator) change(change *storepb.ChangeRotation) {
	if change.Id == "" {
		change.Id, change.Position = r.LatestRotation().Id, r.LatestRotation().Position
	}
	r.commit(&storepb.Command{Change: &storepb.Command_ChangeRotation{ChangeRotation: change}})
}

// lead does what the driver would do next, and reports whether a phase has ended.
func (r *rotator) lead() bool {
	id := fmt.Sprint("rotation ", r.g.now.Unix())
	switch rotation := r.LatestRotation(); {
	case OpenStep(rotation) == nil:
		rotation = &pb.Rotation{Id: id}
		for phase := range pb.RotationPhase(3) {
			rotation.Steps = append(rotation.Steps, &pb.RotationStep{Phase: phase + 1, Keys: []string{r.key}})
		}
		r.change(&storepb.ChangeRotation{Id: id, Change: &storepb.ChangeRotation_Start{Start: rotation}})
	case rotation.Error != "":
		r.change(&storepb.ChangeRotation{Change: &storepb.ChangeRotation_Resume{Resume: &storepb.ResumeRotation{Request: id}}})
	case OpenStep(rotation).Started == nil:
		if key := r.TreeKey(r.key); key.Rotation != rotation.Id {
			next := &storepb.SealedKey{Name: StoredKeyName(r.key, key.Next()), Symmetric: key.Signer().Symmetric}
			r.commit(&storepb.Command{Change: &storepb.Command_CreateKey{CreateKey: next}})
		}
		for range 2 { // as after a change of leader
			r.change(&storepb.ChangeRotation{Change: &storepb.ChangeRotation_AdvanceKeys{AdvanceKeys: &storepb.AdvanceKeys{Keys: []string{r.key}}}})
		}
		r.change(&storepb.ChangeRotation{Change: &storepb.ChangeRotation_Begun{Begun: true}})
	case reflect.ValueOf(r.ProgressOfPhase([]string{r.key})).IsZero():
		r.change(&storepb.ChangeRotation{Change: &storepb.ChangeRotation_End{End: &storepb.EndRotationStep{}}})
		return true
	}
	return false
}

// work has a node start its next job, or end the one that it runs.
func (r *rotator) work(node string) {
	j := r.nextJob(node)
	if j == nil {
		return
	}
	if _, running := r.claims[node]; !running {
		r.claims[node] = r.keysVersion
		r.commit(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: j.record.Id, Node: node}}}}})
		return
	}
	status, sls := pick(r.g, "changed", "changed", "changed", "changed", "failed"), j.record.Spec.GetApply().Sls
	file := fmt.Sprint(node, sls)
	if _, has := r.files[file]; status == "changed" || !has {
		r.files[file] = r.claims[node]
	}
	if len(sls) == 0 && !j.isAutomatic() { // the whole top file takes the place of a hotfix
		delete(r.files, fmt.Sprint(node, []string{"fix"}))
	}
	delete(r.claims, node)
	r.commit(&storepb.Command{Change: &storepb.Command_EndTasks{EndTasks: &storepb.EndTasks{Tasks: []*storepb.Task{{
		Job: j.record.Id, Node: node, Status: status, Counts: &pb.StateCounts{Total: 1, Changed: 1},
		Upkeep: &pb.Upkeep{Keys: &pb.HeldKeys{Keys: []*pb.HeldKey{{Id: r.key}}}},
	}}}}})
}

func TestAPhaseEndsOnlyWhenEveryHolderHasIt(t *testing.T) {
	ended := 0
	for seed := range uint64(20) {
		r := newRotator(t, seed, "ca/site", false)
		for step := range 400 {
			node, id := pick(r.g, someNodes...), fmt.Sprint("job ", step)
			switch roll := r.g.IntN(40); {
			case r.Node(node) == nil && roll == 0:
				r.join(node)
			case r.Node(node) == nil:
			case roll < 2:
				apply := pick(r.g, &pb.Apply{Revision: "r1"}, &pb.Apply{Revision: "r2", Sls: []string{"fix"}})
				job := &storepb.Job{Id: id, Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: apply}}}
				r.commit(&storepb.Command{Change: &storepb.Command_SubmitJob{SubmitJob: &storepb.SubmitJob{Job: job, Nodes: []string{node}}}})
			case roll < 10:
				submit := &storepb.SubmitAutomaticJob{Job: id, Automatic: rotationJob, Nodes: someNodes}
				r.commit(&storepb.Command{Change: &storepb.Command_SubmitAutomaticJob{SubmitAutomaticJob: submit}})
			case roll < 12:
				must.Succeed(t, r.Restore(bytes.NewReader(encode(t, r.Snapshot()))))
			case roll < 30:
				r.work(node)
			case r.lead():
				ended++
				for _, had := range []map[string]uint64{r.files, r.claims} {
					for who, version := range had {
						if version < r.keysVersion {
							t.Fatalf("seed %d, step %d: %s has the keys of %d, and the phase is %d", seed, step, who, version, r.keysVersion)
						}
					}
				}
			}
		}
	}
	if ended < 50 {
		t.Errorf("only %d phases have ended", ended)
	}
}

func TestOldVersionsAreDroppedOrRetiredUpToALimit(t *testing.T) {
	const rotations = MaxRetired + 3
	for symmetric, kept := range map[bool]int{false: 1, true: 1 + MaxRetired} {
		r := newRotator(t, 0, "shared/k", symmetric)
		for phases := 0; phases < 3*rotations; {
			if r.lead() {
				phases++
			}
		}
		var numbers []uint32
		for _, version := range r.TreeKey("shared/k").Symmetric() {
			numbers = append(numbers, version.Number)
		}
		if len(r.keys) != kept || len(numbers) != kept || numbers[0] != rotations+1 || numbers[kept-1] != uint32(rotations+2-kept) ||
			len(r.rotationList) != keptRotations || !slices.Equal(r.TreeKeyIDs(), []string{"shared/k"}) {
			t.Errorf("symmetric %v: %d keys are stored, and the versions are %v", symmetric, len(r.keys), numbers)
		}
	}
}
