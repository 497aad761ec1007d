package api

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"kmaster/internal/api/wire"
	pb "kmaster/proto/kmaster/v1"
	"kmaster/server/auth"
	"kmaster/test/must"
)

const canary = "quokka"

// unmarkedResult is as a minion of protocol 1 sends it, with the canary wherever that puts private text.
func unmarkedResult() *pb.Result {
	const diff = `"--- f\n+++ f\n@@ -1 +1 @@\n-a\n+quokka\n"`
	raw := must.Get(proto.Marshal(&pb.Detail{
		Version: 1,
		Calls:   []byte(`[{"fun": "user.info", "args": ["quokka"], "kwargs": {}, "return": {"home": "/home/quokka"}}]`),
		Errors:  []*pb.Problem{{Message: "f would now change, and the plan does not list it\nUpdate f\n@@ -1 +1 @@\n+quokka"}},
		States: []*pb.StateResult{
			{Function: "file.managed", Status: "changed", Changes: []byte(`{"diff": ` + diff + `}`)},
			{Function: "file.recurse", Status: "changed", Changes: []byte(`{"/d/f": {"diff": ` + diff + `}}`)},
			{Function: "file.managed", Status: "failed", Comment: "the new content was refused: quokka"},
			{Function: "ssh_auth.absent", Status: "changed", Changes: []byte(`{"quokka": "Removed"}`)},
			{Id: "exec", Function: "cmd.run", Name: "echo quokka", Status: "failed", Comment: "quokka", Changes: []byte(`{"stdout": "quokka"}`)},
		},
	}))
	var packed bytes.Buffer
	writer := must.Get(flate.NewWriter(&packed, flate.BestSpeed))
	must.Get(writer.Write(raw))
	must.Get(0, writer.Close())
	return &pb.Result{Status: "failed", Detail: packed.Bytes()}
}

// planted returns a message of a type for each place within it that can hold private text, with the canary there.
func planted(kind protoreflect.MessageDescriptor, within []protoreflect.FullName) (all []proto.Message) {
	for _, sample := range []proto.Message{
		unmarkedResult(), &pb.Exec{Argv: []string{"echo", canary}}, &pb.Exec{Argv: []string{"KEY=" + canary}},
		&pb.Repair{Failures: []string{"conf: refused " + canary}}, &pb.AuditEntry{Action: "exec", Detail: "mysql -p" + canary},
	} {
		if sample.ProtoReflect().Descriptor() == kind {
			all = append(all, sample)
		}
	}
	for i := range kind.Fields().Len() {
		field := kind.Fields().Get(i)
		content := field.Message()
		if field.IsMap() {
			content = field.MapValue().Message()
		}
		if content == nil || slices.Contains(within, content.FullName()) {
			continue
		}
		for _, part := range planted(content, append(within, kind.FullName())) {
			message, held := must.Get(protoregistry.GlobalTypes.FindMessageByName(kind.FullName())).New(), protoreflect.ValueOfMessage(part.ProtoReflect())
			switch {
			case field.IsMap():
				message.Mutable(field).Map().Set(field.MapKey().Default().MapKey(), held)
			case field.IsList():
				message.Mutable(field).List().Append(held)
			default:
				message.Set(field, held)
			}
			all = append(all, message.Interface())
		}
	}
	return all
}

func tellsCanary(message proto.Message) bool {
	text := must.Get(proto.Marshal(message))
	eachMessage(message.ProtoReflect(), func(part proto.Message) {
		if result, ok := part.(*pb.Result); ok && len(result.Detail) > 0 {
			text = append(text, must.Get(io.ReadAll(flate.NewReader(bytes.NewReader(result.Detail))))...)
		}
	})
	return bytes.Contains(text, []byte(canary))
}

func disclosureFor(role, target string) *disclosure {
	return &disclosure{root: auth.IsRoot(&pb.User{Rights: &pb.Rights{Role: role, Target: target}})}
}

// methodsOfUsers lists the methods of the public API, but for those of nodes.
func methodsOfUsers() (all []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage("kmaster.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			if service := file.Services().Get(i); service.Name() != "MinionService" {
				for j := range service.Methods().Len() {
					all = append(all, service.Methods().Get(j))
				}
			}
		}
		return true
	})
	return all
}

func TestNoAnswerOfAnyMethodGivesPrivateTextToOthersThanRoot(t *testing.T) {
	t.Parallel()
	tried := 0
	for _, method := range methodsOfUsers() {
		for _, answer := range planted(method.Output(), nil) {
			tried++
			_, export := answer.(*pb.ListNodesResponse)
			for rights, root := range map[[2]string]bool{{"viewer"}: false, {"operator", "role:web"}: false, {"operator"}: true, {"admin"}: true} {
				sent := must.Get(disclosureFor(rights[0], rights[1]).filter(t.Context(), answer)).(proto.Message)
				if tellsCanary(sent) != (root && !export) || !tellsCanary(answer) {
					t.Errorf("%s gives %v: %v", method.FullName(), rights, sent)
				}
			}
		}
	}
	if tried < 15 {
		t.Errorf("only %d answers were tried", tried)
	}
}

func TestTheProgressOfAnExecHasTheArgumentsThatItsJobShows(t *testing.T) {
	t.Parallel()
	for role, want := range map[string]string{"viewer": "login <private arguments>", "admin": "login **********"} {
		d := disclosureFor(role, "")
		spec := &pb.JobSpec{Work: &pb.JobSpec_Exec{Exec: &pb.Exec{Argv: []string{"login", "**********"}, SealedArgv: []byte(canary)}}}
		head := must.Get(d.filter(t.Context(), &pb.WatchJobResponse{Event: &pb.WatchJobResponse_Job{Job: &pb.Job{Spec: spec}}}))
		progress := &pb.JobProgress{Running: map[string]*pb.Progress{"w": {Running: "login " + canary}}}
		sent := must.Get(d.filter(t.Context(), &pb.WatchJobResponse{Event: &pb.WatchJobResponse_Progress{Progress: progress}})).(*pb.WatchJobResponse)
		if got := sent.GetProgress().Running["w"].Running; got != want || tellsCanary(head.(proto.Message)) {
			t.Errorf("the %s gets %v and %q", role, head, got)
		}
	}
}

func TestADetailThatTheMasterCannotReadIsNotPassedOn(t *testing.T) {
	t.Parallel()
	sent := must.Get(disclosureFor("viewer", "").filter(t.Context(), &pb.NodeResult{Result: &pb.Result{Status: "ok", Detail: []byte(canary)}})).(*pb.NodeResult)
	if said := fmt.Sprint(wire.DecodeResult(sent.Result)); tellsCanary(sent) || !strings.Contains(said, "unreadable") {
		t.Error(said)
	}
}
