package fsm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/durationpb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

// keptByUndo lists the fields of a node that an undo leaves as they are.
var keptByUndo = []protoreflect.Name{
	// No apply changes these.
	"id", "key_hash", "token_id", "roles", "provider", "addresses", "enrolled", "grains", "number", "follows_default",
	"proven_addresses", "unvouched", "ca_generation",
	// These record what has happened, undone or not.
	"last_apply", "last_renewal", "extra_names", "vouched_during",
	// The node publishes this apart from any apply, and replaces it at its next refresh.
	"mine",
	// Only a job that cannot be undone changes this, and no earlier job can be after that.
	"keys_version",
	// These have rules of their own: see restoreAsked and restoreNode.
	"asked", "undoable",
}

func TestEachFieldOfANodeIsEitherUndoneOrKept(t *testing.T) {
	node, saved := fieldsOf(&storepb.Node{}), fieldsOf(&storepb.Undoable{})
	for i := range node.Len() {
		if name := node.Get(i).Name(); slices.Contains(undoneFields, name) == slices.Contains(keptByUndo, name) {
			t.Errorf("Node.%s must be either in the message Undoable or in keptByUndo", name)
		}
	}
	for i := range saved.Len() {
		if name := saved.Get(i).Name(); !slices.Contains(undoneFields, name) && name != "job" && name != "pending" {
			t.Errorf("Undoable.%s is no field of Node, so nothing fills it in", name)
		}
	}
}

// setUndoneFields gives each a value that is not its zero.
func setUndoneFields(t *testing.T, node *storepb.Node) {
	valueOf := func(field protoreflect.FieldDescriptor, empty protoreflect.Value) protoreflect.Value {
		switch empty.Interface().(type) {
		case bool:
			return protoreflect.ValueOf(true)
		case string:
			return protoreflect.ValueOf("text")
		case uint64:
			return protoreflect.ValueOf(uint64(field.Number()))
		case protoreflect.Message:
			return empty
		}
		t.Fatalf("no value for %s", field.Name())
		return empty
	}
	for _, name := range undoneFields {
		message, field := node.ProtoReflect(), fieldsOf(node).ByName(name)
		if field.IsList() {
			list := message.Mutable(field).List()
			list.Append(valueOf(field, list.NewElement()))
		} else {
			message.Set(field, valueOf(field, message.NewField(field)))
		}
	}
}

func TestAnUndoRestoresEachFieldWhetherItWasSetOrNot(t *testing.T) {
	full, empty := &storepb.Node{Id: "a"}, &storepb.Node{Id: "a"}
	setUndoneFields(t, full)
	for before, after := range map[*storepb.Node]*storepb.Node{full: empty, empty: full} {
		saved, node := &storepb.Undoable{}, proto.CloneOf(after)
		copyUndoneFields(saved, before)
		copyUndoneFields(node, saved)
		if !proto.Equal(node, before) {
			t.Errorf("got %v, want %v", node, before)
		}
	}
}

func TestARollbackLeavesTheRecordsAsTheyWere(t *testing.T) {
	s := convergedScenario(t, "a", "b", "c", "d", "e")
	before := s.Nodes()
	job := s.roll(&pb.Apply{Revision: "r2", Rollout: &pb.Rollout{Rollback: true}}, stage(1, "a b c d e"))
	for _, batch := range []string{"a=changed", "b=ok", "c=changed", "d=failed", "d=rolled-back", "c=interrupted"} {
		s.turn(job, batch)
	}
	if _, ended, _ := s.Ended(job, 0); len(ended) > 0 {
		t.Errorf("a watcher was given %v before the end", ended)
	}
	s.turn(job, "a=rolled-back")
	s.wantJob(job, "failed a=rolled-back b=ok c=changed d=rolled-back e=skipped")
	if _, task := s.Task(job, "c"); !strings.Contains(task.Error, "not undone") || !s.HasPendingUndo(job, "c") {
		t.Errorf("the node that missed its undo has %v", task)
	}

	s.finishTasks(s.endOf(job, "b", "rolled-back"), s.endOf(job, "c", "rolled-back"))
	s.wantJob(job, "failed a=rolled-back b=ok c=rolled-back d=rolled-back e=skipped")
	for i, node := range s.Nodes() {
		node = proto.CloneOf(node)
		node.LastApply = before[i].LastApply
		if !proto.Equal(node, before[i]) {
			t.Errorf("got %v, want %v", node, before[i])
		}
	}
	s.want("the default, and whether r2 is applied", fmt.Sprint(s.FleetDefault(), " ", s.Revision("r2").Applied), "r1 false")
}

func TestANodeThatHasAppliedSinceHasNoUndoPending(t *testing.T) {
	s := convergedScenario(t, "a")
	job := s.roll(&pb.Apply{Revision: "r2", Rollout: &pb.Rollout{Rollback: true}})
	s.turn(job, "a=interrupted")
	s.finishTasks(s.endOf(job, "a", "unreachable"))
	s.finishTasks(s.endOf(job, "a", "changed"))
	s.want("after a late result", fmt.Sprintln(s.Job(job).Status, s.Node("a").Desired.Revision, s.HasPendingUndo(job, "a")), "failed r1 true\n")
	s.turn(s.submit("r2", "a"), "a=ok")
	s.want("offers", s.Offers("a"), "[]")
}

func TestANodesOwnUndoTakesBackTheFleetDefault(t *testing.T) {
	s := convergedScenario(t, "a")
	job := s.roll(&pb.Apply{Revision: "r2", Rollout: &pb.Rollout{ConfirmWithin: durationpb.New(time.Minute)}})
	s.turn(job, "a=changed")
	s.want("the fleet default", s.FleetDefault(), "r2")
	s.finishTasks(s.endOf(job, "a", "rolled-back"))
	s.wantJob(job, "failed a=rolled-back")
	current, previous := s.Defaults()
	s.want("afterwards", fmt.Sprintln(current.Revision, previous == nil, s.Node("a").Desired.Revision, s.Revision("r2").Applied), "r1 true r1 false\n")

	plain := s.submit("r2", "a")
	s.turn(plain, "a=changed")
	s.finishTasks(s.endOf(plain, "a", "rolled-back"))
	s.wantJob(plain, "succeeded a=changed")
}

func TestARestoreEndsARolloutWithoutUndoingIt(t *testing.T) {
	s := convergedScenario(t, "a", "b")
	job := s.roll(&pb.Apply{Revision: "r2", Rollout: &pb.Rollout{Rollback: true}}, stage(1, "a b"))
	s.turn(job, "a=changed")
	s.do(&storepb.Command{Change: &storepb.Command_StartTasks{StartTasks: &storepb.StartTasks{Tasks: []*storepb.TaskRef{{Job: job, Node: "b"}}}}})
	s.do(&storepb.Command{Change: &storepb.Command_CancelJob{CancelJob: &storepb.CancelJob{Job: job}}})
	s.wantJob(job, "cancelled a=changed b=interrupted")
	s.want("open rollouts", len(s.rollouts), "0")
}
