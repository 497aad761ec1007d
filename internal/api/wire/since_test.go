package wire

import (
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	storepb "kmaster/proto/kmaster/store/v1"
	pb "kmaster/proto/kmaster/v1"
)

func TestEveryFieldThatTheLastReleaseLacksSaysSince(t *testing.T) {
	data, err := os.ReadFile("../../../proto/released.binpb")
	var set descriptorpb.FileDescriptorSet
	if err == nil {
		err = proto.Unmarshal(data, &set)
	}
	if err != nil {
		t.Fatal(err)
	}
	released, err := protodesc.NewFiles(&set)
	if err != nil {
		t.Fatal(err)
	}
	checked := 0
	protoregistry.GlobalTypes.RangeMessages(func(kind protoreflect.MessageType) bool {
		message := kind.Descriptor()
		// A new message is only met through a new field or call, and a node's own files never travel.
		if _, err := released.FindDescriptorByName(message.FullName()); err != nil || !strings.HasPrefix(string(message.FullName()), "kmaster.") ||
			message.ParentFile() == pb.File_kmaster_v1_desired_proto {
			return true
		}
		for i := range message.Fields().Len() {
			field := message.Fields().Get(i)
			if _, err := released.FindDescriptorByName(field.FullName()); err != nil && SinceOf(field).GetVersion() == 0 {
				t.Errorf("%s is new, and has no since option", field.FullName())
			}
			checked++
		}
		return true
	})
	if checked < 300 {
		t.Errorf("only %d fields were checked", checked)
	}
}

func TestDowngradeDropsWhatItMayAndNamesTheRest(t *testing.T) {
	submit := func(apply *pb.Apply, stage *storepb.Stage) *storepb.SubmitJob {
		return &storepb.SubmitJob{Job: &storepb.Job{Spec: &pb.JobSpec{Work: &pb.JobSpec_Apply{Apply: apply}}}, Stages: []*storepb.Stage{{}, stage}}
	}
	message := submit(&pb.Apply{Revision: "r", GoesBack: true}, &storepb.Stage{Batch: 1, Limit: 1})
	if Needs(message) != nil || Downgrade(message, 2) != nil || !message.Job.Spec.GetApply().GoesBack {
		t.Errorf("a reader of version 2 gets %v", message)
	}
	if want := submit(&pb.Apply{Revision: "r"}, &storepb.Stage{Batch: 1}); Downgrade(message, 1) != nil || !proto.Equal(message, want) {
		t.Errorf("a reader of version 1 gets %v", message)
	}
	message = submit(&pb.Apply{AllowNoStates: true}, &storepb.Stage{})
	if needed, lacking := Needs(message), Downgrade(message, 1); needed.GetVersion() != 2 || lacking.GetFeature() != "--allow-no-states" {
		t.Errorf("it needs %v, and version 1 lacks %v", needed, lacking)
	}
}
